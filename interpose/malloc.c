// The hooks of the C library's allocation functions.
#include "interpose/allocation.h"
#include "interpose/real.h"
#include "interpose/rebind.h"
#include "runtime/linkage.h"
#include "runtime/objects.h"

NOINLINE void *malloc_recorded(size_t size, enum alloc_function function, uintptr_t pc,
                               uintptr_t sp, uintptr_t fp)
{
    uint32_t control = session_control();
    if (UNLIKELY(!is_watched(control)))
        return real.malloc(size);
    void *block;
    IN_ALLOCATOR(block = real.malloc(size));
    heap_note_alloc(control, block, size, function, (struct caller){pc, sp, fp});
    return block;
}

static void free_unrecorded(void *block)
{
    IN_ALLOCATOR(real.free(block));
}

NOINLINE void free_recorded(void *block, uintptr_t pc, uintptr_t sp, uintptr_t fp)
{
    uint32_t control = session_control();
    // The loader frees an object's link map just after it unmaps the object, and under its lock.
    // That is the one moment at which no other object can have taken its addresses.
    bool is_delayed = false;
    if (UNLIKELY(code_range_holds(loader_code, pc))) {
        for (const struct module *module; (module = modules_of_link_map(block));)
            recorder_forget_module(module);
        is_delayed = object_delay_free(block, free_unrecorded);
    }
    void *due = is_delayed ? NULL : block;
    if (UNLIKELY(!is_watched(control))) {
        real.free(due);
        return;
    }
    heap_note_free(control, block, 0, (struct caller){pc, sp, fp});
    IN_ALLOCATOR(real.free(due));
}

void *malloc(size_t size)
{
    if (malloc_is_plain(size))
        return real.malloc(size);
    return malloc_recorded(size, ALLOC_MALLOC, CALLER_REGISTERS);
}

void free(void *block)
{
    if (!block)
        return;
    if (free_is_plain(block) &&
        !code_range_holds(loader_code, (uintptr_t)__builtin_return_address(0)))
        real.free(block);
    else
        free_recorded(block, CALLER_REGISTERS);
}

void *calloc(size_t count, size_t size)
{
    RETURN_ALLOCATION(real.calloc(count, size), count * size, ALLOC_CALLOC);
}

void *realloc(void *block, size_t size)
{
    RETURN_REALLOCATION(real.realloc(block, size), block, size, size == 0);
}

void *reallocarray(void *block, size_t count, size_t size)
{
    // It then ends in a realloc that is not this one, and whose blocks' frees go unseen.
    session_control();
    if (allocator.kind == ALLOCATOR_UNHOOKED)
        return real.reallocarray(block, count, size);
    size_t bytes;
    bool frees = !__builtin_mul_overflow(count, size, &bytes) && bytes == 0;
    RETURN_REALLOCATION(real.reallocarray(block, count, size), block, bytes, frees);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    uint32_t control = session_control();
    if (!is_watched(control))
        return real.posix_memalign(block, alignment, size);
    int error;
    IN_ALLOCATOR(error = real.posix_memalign(block, alignment, size));
    if (!error)
        heap_note_alloc(control, *block, size, ALLOC_ALIGNED, CALLER);
    return error;
}

void *aligned_alloc(size_t alignment, size_t size)
{
    RETURN_ALLOCATION(real.aligned_alloc(alignment, size), size, ALLOC_ALIGNED);
}

void *memalign(size_t alignment, size_t size)
{
    RETURN_ALLOCATION(real.memalign(alignment, size), size, ALLOC_ALIGNED);
}

void *valloc(size_t size)
{
    RETURN_ALLOCATION(real.valloc(size), size, ALLOC_ALIGNED);
}

void *pvalloc(size_t size)
{
    RETURN_ALLOCATION(real.pvalloc(size), size, ALLOC_ALIGNED);
}

// The C library's own reach the hook of malloc, with a frame that names them.
char *strdup(const char *text)
{
    session_control();
    if (!real.allocator_duplicates)
        return real.strdup(text);
    RETURN_ALLOCATION(real.strdup(text), strlen(text) + 1, ALLOC_MALLOC);
}

char *strndup(const char *text, size_t most)
{
    session_control();
    if (!real.allocator_duplicates)
        return real.strndup(text, most);
    RETURN_ALLOCATION(real.strndup(text, most), strnlen(text, most) + 1, ALLOC_MALLOC);
}

void malloc_hooks_reach_deep_bindings(void)
{
    static const char *const names[] = {
        "malloc",         "free",          "calloc",   "realloc", "reallocarray",
        "posix_memalign", "aligned_alloc", "memalign", "valloc",  "pvalloc"};
    const struct link_map *c_library = linkage_next_definer("gnu_get_libc_version");
    // A wrapper in between would find the hook as its next definition, and call it for ever.
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (linkage_next_definer(names[i]) != c_library || linkage_is_overridden(names[i]))
            return;
    rebind_to_exports(c_library, names, COUNT_OF(names));
}
