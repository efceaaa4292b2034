// The hooks of C++'s operators new and delete.
//
// The standard library's operators are a layer over malloc and free, which these hooks replace
// unless memory has run out. An allocator's own operators are called, and recorded here. No state
// is held while a real operator runs that can throw, so exceptions need no cleanup.
#include <string.h>

#include "interpose/allocation.h"
#include "interpose/real.h"
#include "interpose/rebind.h"
#include "runtime/linkage.h"

// Every form takes at most three words in registers, so one type can pass them all on.
typedef void *new_operator(size_t size, size_t second, size_t third);
typedef void delete_operator(void *block, size_t second, size_t third);

enum route {
    ROUTE_UNKNOWN,
    ROUTE_MALLOC,    // The standard operator, or none yet: go straight to the allocator.
    ROUTE_ALLOCATOR, // The allocator has this operator.
    ROUTE_FORWARD,   // The program has replaced operators or malloc, which the next one may call.
};

struct form {
    enum route route;
    void **next; // To NULL where no library had the operator at the start.
    const char *name;
};

#define FORM_NUMBER(name, ...) FORM##name,
enum { NEW_HOOKS(FORM_NUMBER) DELETE_HOOKS(FORM_NUMBER) FORM_COUNT };

#define FORM_ENTRY(symbol, ...) {.next = &real.symbol, .name = #symbol},
static struct form forms[FORM_COUNT] = {NEW_HOOKS(FORM_ENTRY) DELETE_HOOKS(FORM_ENTRY)};

// By name, since a library with operators of its own may hold a static copy of all the rest.
static bool is_standard_library(const struct link_map *object)
{
    static const char *const names[] = {"libstdc++.so", "libc++.so", "libc++abi.so"};
    uintptr_t offset = linkage_number(object, DT_SONAME);
    const char *soname = (const char *)linkage_table(object, DT_STRTAB) + offset;
    for (size_t i = 0; offset && i < COUNT_OF(names); i++)
        if (strncmp(soname, names[i], strlen(names[i])) == 0)
            return true;
    return false;
}

void new_hooks_prepare(void)
{
    // An allocator may define only the aligned function that this standard library calls.
    bool is_replaced =
        linkage_is_overridden("malloc") || linkage_is_overridden("free") ||
        linkage_next_definer("posix_memalign") != linkage_next_definer("aligned_alloc");
    for (struct form *form = forms; form < forms + FORM_COUNT; form++) {
        struct link_map *definer = linkage_later_definer(form->name);
        *form->next = linkage_address(definer, form->name, false);
        bool is_standard = !definer || is_standard_library(definer);
        bool is_allocator = definer && linkage_symbol(definer, "malloc", false);
        form->route = is_allocator ? ROUTE_ALLOCATOR : is_standard ? ROUTE_MALLOC : ROUTE_FORWARD;
        is_replaced |= form->route != ROUTE_MALLOC || linkage_is_overridden(form->name);
    }
    for (struct form *form = forms; form < forms + FORM_COUNT; form++)
        if (is_replaced && form->route == ROUTE_MALLOC)
            form->route = ROUTE_FORWARD;
}

void new_hooks_withdraw_if_unused(void)
{
    for (const struct form *form = forms; form < forms + FORM_COUNT; form++)
        if (*form->next)
            return;
    rebind_withdraw(HOOK_OF_OPERATOR);
}

// A constructor that runs before ours can load C++ into a C program, and that code stays bound to
// the hooks. It can be unloaded again, so this look-up is never kept.
static COLD void *find_late(const struct form *form)
{
    return linkage_address(linkage_definer(linkage_first(), form->name), form->name, false);
}

static COLD void *new_without_memory(const struct form *form, size_t size, size_t second,
                                     size_t third, bool is_nothrow)
{
    new_operator *next = *form->next ? *form->next : find_late(form);
    if (!next && !is_nothrow)
        abort();
    return next ? next(size, second, third) : NULL;
}

// Where the allocator's operator goes through a hooked function, that hook has recorded the block,
// or has counted its bytes towards the next sample.
ALWAYS_INLINE void *new_by_allocator(const struct form *form, size_t size, size_t second,
                                     size_t third, enum alloc_function function,
                                     struct caller caller)
{
    uint32_t control = session_control();
    uint64_t until_sample = this_thread.until_sample;
    this_thread.last_block = UINTPTR_MAX;
    void *block = ((new_operator *)*form->next)(size, second, third);
    if (is_watched(control) && this_thread.last_block != ~(uintptr_t)block &&
        this_thread.until_sample == until_sample)
        heap_note_alloc(control, block, size, function, caller);
    return block;
}

static void *allocate_aligned(size_t size, size_t alignment, enum alloc_function function,
                              struct caller caller)
{
    uint32_t control = session_control();
    bool watched = is_watched(control), was_inside = this_thread.in_allocator;
    void *block = NULL;
    set_in_allocator(true);
    int error = real.posix_memalign(&block, GREATER(alignment, sizeof block), size + !size);
    set_in_allocator(was_inside);
    if (watched && !error)
        heap_note_alloc(control, block, size, function, caller);
    return error ? NULL : block;
}

struct new_shape {
    enum alloc_function function;
    bool is_aligned, is_nothrow;
};

static NOINLINE void *new_otherwise(const struct form *form, size_t size, size_t second,
                                    size_t third, struct new_shape shape,
                                    const struct caller *caller)
{
    session_control();
    if (form->route == ROUTE_ALLOCATOR)
        return new_by_allocator(form, size, second, third, shape.function, *caller);
    if (form->route == ROUTE_FORWARD && *form->next)
        return ((new_operator *)*form->next)(size, second, third);
    void *block;
    if (form->route == ROUTE_FORWARD)
        block = shape.is_aligned ? aligned_alloc(second, (size + second - !!size) & -second)
                                 : malloc(size + !size);
    else if (shape.is_aligned)
        block = allocate_aligned(size, second, shape.function, *caller);
    else
        block = malloc_recorded(size, shape.function, caller->pc, caller->sp, caller->fp);
    return block ? block : new_without_memory(form, size, second, third, shape.is_nothrow);
}

#define DEFINE_NEW(name, is_array, is_aligned, is_nothrow)                                        \
    EXPORT void *name(size_t size, size_t second, size_t third);                                  \
    EXPORT void *name(size_t size, size_t second, size_t third)                                   \
    {                                                                                             \
        const struct form *form = &forms[FORM##name];                                             \
        struct new_shape shape = {(is_array) ? ALLOC_NEW_ARRAY : ALLOC_NEW, is_aligned,           \
                                  is_nothrow};                                                    \
        if (UNLIKELY(form->route != ROUTE_MALLOC) || (is_aligned))                                \
            return new_otherwise(form, size, second, third, shape, &CALLER);                      \
        void *block = malloc_is_plain(size)                                                       \
                          ? real.malloc(size)                                                     \
                          : malloc_recorded(size, shape.function, CALLER_REGISTERS);              \
        return LIKELY(block) ? block : new_without_memory(form, size, second, third, is_nothrow); \
    }

NEW_HOOKS(DEFINE_NEW)

static NOINLINE void delete_otherwise(const struct form *form, void *block, size_t second,
                                      size_t third, const struct caller *caller)
{
    uint32_t control = session_control();
    delete_operator *next = *form->next;
    if (form->route == ROUTE_ALLOCATOR && block && is_watched(control)) {
        heap_note_free(control, block, 0, *caller);
        IN_ALLOCATOR(next(block, second, third));
    } else if (form->route != ROUTE_MALLOC && next) {
        next(block, second, third);
    } else {
        free(block);
    }
}

#define DEFINE_DELETE(name)                                        \
    EXPORT void name(void *block, size_t second, size_t third);    \
    EXPORT void name(void *block, size_t second, size_t third)     \
    {                                                              \
        const struct form *form = &forms[FORM##name];              \
        if (UNLIKELY(form->route != ROUTE_MALLOC))                 \
            delete_otherwise(form, block, second, third, &CALLER); \
        else if (free_is_plain(block) || !block)                   \
            real.free(block);                                      \
        else                                                       \
            free_recorded(block, CALLER_REGISTERS);                \
    }

DELETE_HOOKS(DEFINE_DELETE)
