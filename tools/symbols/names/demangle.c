#include "tools/symbols/names/demangle.h"

#include <libiberty/demangle.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/shared/base/memory.h"
#include "runtime/shared/wire/format.h"

enum {
    // libiberty needs stack in proportion to a name's length, and by default refuses longer ones.
    SHORT_SYMBOL_BYTES = 1000,
    STACK_PER_SYMBOL_BYTE = 512,
    BASE_STACK_BYTES = 4 << 20,
};

struct demangling {
    const char *symbol;
    int options;
    struct buffer name;
    bool succeeded;
    jmp_buf too_long;
};

// Back references let a short symbol stand for a name of any length.
static void append_piece(const char *piece, size_t length, void *context)
{
    struct demangling *work = context;
    if (work->name.size + length > MAX_TEXT_BYTES)
        longjmp(work->too_long, 1);
    buffer_append(&work->name, piece, length);
}

static void *run_demanglers(void *context)
{
    struct demangling *work = context;
    if (setjmp(work->too_long))
        return NULL;
    // Rust comes first, because its legacy symbols are also valid C++ ones.
    work->succeeded = rust_demangle_callback(work->symbol, DMGL_PARAMS, append_piece, work);
    if (work->succeeded)
        return NULL;
    work->name.size = 0;
    work->succeeded = cplus_demangle_v3_callback(work->symbol, work->options, append_piece, work);
    return NULL;
}

static void run_on_large_stack(struct demangling *work, size_t length)
{
    pthread_attr_t attributes;
    pthread_t thread;
    work->options |= DMGL_NO_RECURSE_LIMIT;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, BASE_STACK_BYTES + length * STACK_PER_SYMBOL_BYTE);
    if (pthread_create(&thread, &attributes, run_demanglers, work) == 0)
        pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

const char *demangle(struct name_pool *pool, const char *symbol)
{
    if (symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R'))
        return NULL;
    struct demangling work = {.symbol = symbol, .options = DMGL_PARAMS | DMGL_ANSI};
    size_t length = strlen(symbol);
    if (length <= SHORT_SYMBOL_BYTES)
        run_demanglers(&work);
    else if (length <= MAX_TEXT_BYTES)
        run_on_large_stack(&work, length);
    struct text text = {(const char *)work.name.bytes, work.name.size};
    const char *name = work.succeeded ? name_pool_add(pool, text) : NULL;
    buffer_free(&work.name);
    return name;
}

static void remove_suffixes(char *symbol)
{
    static const char *const clones[] = {
        ".cold",      ".part.", ".isra.",      ".constprop.",
        ".lto_priv.", ".llvm.", ".localalias", ".__uniq.",
    };
    *strchrnul(symbol, '@') = '\0';
    for (size_t index = 0; index < COUNT_OF(clones); index++) {
        char *suffix = strstr(symbol, clones[index]);
        // In Rust's legacy symbols, two dots separate the parts of a path.
        if (suffix && suffix > symbol && suffix[-1] != '.')
            *suffix = '\0';
    }
    // gcc numbers a C function's static variables.
    char *dot = strrchr(symbol, '.');
    if (dot && dot > symbol && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")])
        *dot = '\0';
}

const char *demangle_or_keep(struct name_pool *pool, const char *symbol)
{
    char *bare = memory_copy_text(symbol, strnlen(symbol, MAX_TEXT_BYTES));
    remove_suffixes(bare);
    const char *name = demangle(pool, bare);
    if (!name)
        name = name_pool_add(pool, text_of(bare));
    free(bare);
    return name;
}
