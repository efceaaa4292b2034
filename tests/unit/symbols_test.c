#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/unit.h"
#include "tools/symbols/embedder.h"
#include "tools/symbols/names/demangle.h"
#include "tools/symbols/names/shorten.h"
#include "tools/symbols/names/wrappers.h"
#include "tools/symbols/stored.h"
#include "tools/symbols/symbols.h"

static const char *const demangled[][2] = {
    {"main", "main"},
    {"grow.part.0.cold", "grow"},
    {"table.12", "table"},
    {"memcpy@@GLIBC_2.14", "memcpy"},
    {"_ZN5store5Cache6insertEi.isra.0", "store::Cache::insert(int)"},
    {"_ZN4demo4fill17h0123456789abcdefE", "demo::fill"},
    {"_RNvCs1234_4demo4fill", "demo::fill"},
    {"_Znot_mangled", "_Znot_mangled"},
};

START_TEST(symbols_read_as_in_the_source)
{
    struct name_pool pool = {0};
    ck_assert_str_eq(demangle_or_keep(&pool, demangled[_i][0]), demangled[_i][1]);
    name_pool_free(&pool);
}
END_TEST

START_TEST(a_very_long_name_is_demangled)
{
    enum { LENGTH = 100000 };
    static char symbol[LENGTH + 16] = "_Z100000";
    memset(symbol + 8, 'x', LENGTH);
    symbol[8 + LENGTH] = 'v';
    struct name_pool pool = {0};
    const char *name = demangle_or_keep(&pool, symbol);
    ck_assert_uint_eq(strspn(name, "x"), LENGTH);
    ck_assert_str_eq(name + LENGTH, "()");
    name_pool_free(&pool);
}
END_TEST

static const char *const shortened[][2] = {
    {"plain", "plain"},
    {"a::B::get(int) const &", "a::B::get"},
    {"void std::vector<long, std::allocator<long> >::grow<long>(long&&)",
     "std::vector<...>::grow<long>"},
    {"(anonymous namespace)::name[abi:cxx11](void (*)(int))", "name"},
    {"operator new[](unsigned long)", "operator new[]"},
    {"A::operator()(int) const", "A::operator()"},
    {"bool operator< <int>(A<int>, A<int>)", "operator< <int>"},
    {"A::operator->()", "A::operator->"},
    {"A::operator>>=(int)", "A::operator>>="},
    {"A::operator bool() const", "A::operator bool"},
    {"run(int)::{lambda(char const*)#1}::operator()(char const*) const",
     "run::{lambda#1}::operator()"},
    {"decltype ((a>b)) pick<int>(int)", "pick<int>"},
    {"<alloc::string::String as core::clone::Clone>::clone",
     "<alloc::string::String as core::clone::Clone>::clone"},
    {"main.(*Server).run", "main.(*Server).run"},
    {"((((", "(((("},
};

START_TEST(labels_keep_only_what_a_reader_needs)
{
    struct name_pool pool = {0};
    ck_assert_str_eq(shorten_name(&pool, shortened[_i][0]), shortened[_i][1]);
    name_pool_free(&pool);
}
END_TEST

START_TEST(wrappers_are_told_from_their_callers)
{
    ck_assert(wrapper_function("zmalloc_usable"));
    ck_assert(wrapper_function("operator new[]"));
    ck_assert(wrapper_function("std::allocator<int>::allocate"));
    ck_assert(wrapper_function("rocksdb::port::Mutex::Lock"));
    ck_assert(wrapper_function("<T as alloc::slice::hack::ConvertVec>::to_vec"));
    ck_assert(!wrapper_function("rocksdb::LRUCacheShard::Lookup"));
    ck_assert(!wrapper_function("malloc_stress"));
    ck_assert(wrapper_module("/lib/libc.so.6"));
    ck_assert(!wrapper_module("/lib/libcrypto.so.3"));
}
END_TEST

START_TEST(ranges_nest_and_leave_gaps)
{
    struct ranges ranges = {0};
    ranges_add(&ranges, 300, 10, "apart");
    ranges_add(&ranges, 120, 10, "inner");
    ranges_add(&ranges, 100, 100, "outer");
    ranges_add(&ranges, 250, 0, "empty");
    ranges_add(&ranges, 260, UINT64_MAX, "wraps");
    ck_assert_str_eq(ranges_find(&ranges, 129)->value, "inner");
    ck_assert_str_eq(ranges_find(&ranges, 130)->value, "outer");
    ck_assert_str_eq(ranges_find(&ranges, 300)->value, "apart");
    const uint64_t gaps[] = {0, 99, 200, 250, 270, 310, UINT64_MAX};
    for (size_t index = 0; index < COUNT_OF(gaps); index++)
        ck_assert_ptr_null(ranges_find(&ranges, gaps[index]));
    ranges_free(&ranges);
}
END_TEST

START_TEST(a_cut_block_gives_whole_names_or_none)
{
    struct source_frame frames[] = {{"inner", "a.c", 3}, {"outer", "a.c", 9}};
    struct stored_writer writer = {0};
    stored_put_frame(&writer, 7, &(source_chain){frames, 2, 2});
    struct buffer bytes = stored_take_block(&writer);
    for (size_t size = 0; size <= bytes.size; size++) {
        struct stored_names names = {0};
        struct name_pool pool = {0};
        stored_read(&names, &pool, &(struct block){.bytes = bytes.bytes, .size = size});
        const source_chain *chain = stored_chain(&names, 7);
        ck_assert_int_eq(chain != NULL, size == bytes.size);
        if (chain) {
            ck_assert_str_eq(chain->items[1].function, "outer");
            ck_assert_uint_eq(chain->items[1].line, 9);
        }
        stored_names_free(&names);
        name_pool_free(&pool);
    }
    buffer_free(&bytes);
}
END_TEST

static struct {
    long padding;
    pthread_mutex_t mutex;
} guarded;

static NOINLINE void *return_address(void)
{
    return __builtin_return_address(0);
}

static uint64_t offset_of(const void *address)
{
    Dl_info info;
    struct link_map *map;
    ck_assert(dladdr1(address, &info, (void **)&map, RTLD_DL_LINKMAP));
    return (uintptr_t)address - map->l_addr;
}

// Module 1 at this path, frame 1 in it, and stack 1 of that frame.
static struct buffer define_frame(const char *path, uint64_t offset)
{
    struct buffer block = {0}, body = {0};
    buffer_put_number(&body, 1);
    buffer_put_text(&body, text_of(path));
    buffer_put_text(&body, text_of(NULL));
    buffer_put_record(&block, DEFINE_MODULE, &body);
    body.size = 0;
    buffer_put_number(&body, 1);
    buffer_put_number(&body, 1);
    buffer_put_number(&body, offset);
    buffer_put_record(&block, DEFINE_FRAME, &body);
    body.size = 0;
    for (int field = 0; field < 3; field++)
        buffer_put_number(&body, 1);
    buffer_put_record(&block, DEFINE_STACK, &body);
    buffer_free(&body);
    return block;
}

static struct block definitions(const struct buffer *bytes)
{
    return (struct block){.kind = BLOCK_DEFINITIONS, .bytes = bytes->bytes, .size = bytes->size};
}

static void add_to_symbols(void *symbols, const struct block *block)
{
    symbols_add_block(symbols, block);
}

static bool embeds_names_of(struct embedder *embedder, uint64_t offset, const char *function)
{
    struct buffer bytes = define_frame("/nowhere/unit", offset);
    struct block block = definitions(&bytes);
    struct catalog *catalog = catalog_create();
    catalog_add(catalog, &block);
    struct symbols *symbols = symbols_create(catalog, &(struct recording_info){0}, NULL);
    embedder_emit_rest(embedder, &(size_t){0}, add_to_symbols, symbols);
    uint64_t within;
    const char *found = symbols_caller(symbols, 1)->function;
    const char *variable = symbols_variable(symbols, 1, offset_of(&guarded.mutex), &within);
    bool right = found && strstr(found, function) && variable && strcmp(variable, "guarded") == 0 &&
                 within == sizeof guarded.padding && !symbols_warning(symbols, 0);
    symbols_destroy(symbols);
    catalog_destroy(catalog);
    buffer_free(&bytes);
    return right;
}

START_TEST(a_fork_in_the_middle_of_naming_loses_nothing)
{
    uint64_t offset = offset_of(return_address());
    struct buffer bytes = define_frame("/proc/self/exe", offset);
    struct block block = definitions(&bytes);
    struct embedder *embedder = embedder_create();
    embedder_add_definitions(embedder, &block);
    pid_t child = fork();
    if (child == 0) {
        embedder_after_fork(embedder);
        _exit(!embeds_names_of(embedder, offset, "a_fork_in_the_middle"));
    }
    ck_assert(embeds_names_of(embedder, offset, "a_fork_in_the_middle"));
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    embedder_destroy(embedder);
    buffer_free(&bytes);
}
END_TEST

UNIT_SUITE(symbols)
{
    tcase_add_loop_test(tests, symbols_read_as_in_the_source, 0, COUNT_OF(demangled));
    tcase_add_test(tests, a_very_long_name_is_demangled);
    tcase_add_loop_test(tests, labels_keep_only_what_a_reader_needs, 0, COUNT_OF(shortened));
    tcase_add_test(tests, wrappers_are_told_from_their_callers);
    tcase_add_test(tests, ranges_nest_and_leave_gaps);
    tcase_add_test(tests, a_cut_block_gives_whole_names_or_none);
    tcase_add_test(tests, a_fork_in_the_middle_of_naming_loses_nothing);
}
