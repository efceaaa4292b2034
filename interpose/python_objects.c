// The hooks of Python's own allocator. Its arenas then count as the heap's, and not as mappings.

#include "interpose/allocation.h"
#include "runtime/linkage.h"
#include "runtime/python/interpreter.h"

enum { DOMAIN_RAW, DOMAIN_MEMORY, DOMAIN_OBJECT, LARGEST_SMALL_OBJECT = 512 };

// PyMemAllocatorEx and PyObjectArenaAllocator. The hooks keep each context as it is, so another
// thread may call through one of these while it is being replaced.
struct block_functions {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void *(*allocate_zeroed)(void *context, size_t count, size_t size);
    void *(*resize)(void *context, void *block, size_t size);
    void (*release)(void *context, void *block);
};

struct arena_functions {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void (*release)(void *context, void *arena, size_t size);
};

static struct block_functions blocks;
static struct arena_functions arenas;
static void (*get_blocks)(int domain, struct block_functions *functions);
static void (*set_blocks)(int domain, struct block_functions *functions);
static _Atomic bool has_tried;
static bool is_hooked;
static size_t most_without_malloc; // A larger block may come from there.

static void leave_python_allocator(const bool *was_inside)
{
    this_thread.in_python_allocator = *was_inside;
}

// For the rest of the function.
#define ENTER_PYTHON_ALLOCATOR()                                       \
    __attribute__((cleanup(leave_python_allocator))) bool was_inside = \
        this_thread.in_python_allocator;                               \
    this_thread.in_python_allocator = true

static NOINLINE void *allocate_recorded(void *context, size_t size, uintptr_t pc, uintptr_t sp,
                                        uintptr_t fp)
{
    uint32_t control = session_control();
    if (UNLIKELY(!is_watched(control)))
        return blocks.allocate(context, size);
    ENTER_PYTHON_ALLOCATOR();
    void *block;
    IN_ALLOCATOR(block = blocks.allocate(context, size));
    heap_note_alloc(control, block, size, ALLOC_MALLOC, (struct caller){pc, sp, fp});
    return block;
}

static void *allocate(void *context, size_t size)
{
    if (size - 1 < most_without_malloc && malloc_is_plain(size))
        return blocks.allocate(context, size);
    return allocate_recorded(context, size, CALLER_REGISTERS);
}

static void *allocate_zeroed(void *context, size_t count, size_t size)
{
    ENTER_PYTHON_ALLOCATOR();
    RETURN_ALLOCATION(blocks.allocate_zeroed(context, count, size), count * size, ALLOC_CALLOC);
}

static void *resize(void *context, void *block, size_t size)
{
    ENTER_PYTHON_ALLOCATOR();
    RETURN_REALLOCATION(blocks.resize(context, block, size), block, size, false);
}

static NOINLINE void release_recorded(void *context, void *block)
{
    ENTER_PYTHON_ALLOCATOR();
    FORWARD_FREE(blocks.release(context, block), block);
}

static void release(void *context, void *block)
{
    if (free_is_plain(block))
        blocks.release(context, block);
    else
        release_recorded(context, block);
}

// Only once, since others may wrap these hooks in turn. `may_be_undone` rules out tracemalloc's
// functions, which have a context: when it stops, it would take the hooks away with its own.
static void hook_blocks(bool may_be_undone)
{
    struct block_functions raw, memory;
    get_blocks(DOMAIN_RAW, &raw);
    get_blocks(DOMAIN_MEMORY, &memory);
    get_blocks(DOMAIN_OBJECT, &blocks);
    if (blocks.allocate == raw.allocate || blocks.allocate != memory.allocate ||
        (may_be_undone && blocks.context))
        return;
    most_without_malloc = blocks.context ? 0 : LARGEST_SMALL_OBJECT;
    is_hooked = true;
    struct block_functions hooks = {memory.context, allocate, allocate_zeroed, resize, release};
    set_blocks(DOMAIN_MEMORY, &hooks);
    hooks.context = blocks.context;
    set_blocks(DOMAIN_OBJECT, &hooks);
}

// By its first arena, Python has made its choice of an allocator, and has no block yet.
static void *allocate_arena(void *context, size_t size)
{
    if (!atomic_exchange(&has_tried, true)) {
        struct silence before = thread_silence();
        hook_blocks(false);
        thread_unsilence(before);
    }
    bool was_inside = this_thread.in_allocator;
    set_in_allocator(was_inside || is_hooked);
    void *arena = arenas.allocate(context, size);
    set_in_allocator(was_inside);
    return arena;
}

void hooks_install_in_python(const struct link_map *object)
{
    void (*get_arenas)(struct arena_functions *) =
        linkage_address(object, "PyObject_GetArenaAllocator", false);
    void (*set_arenas)(struct arena_functions *) =
        linkage_address(object, "PyObject_SetArenaAllocator", false);
    int (*is_initialized)(void) = linkage_address(object, "Py_IsInitialized", false);
    get_blocks = linkage_address(object, "PyMem_GetAllocator", false);
    set_blocks = linkage_address(object, "PyMem_SetAllocator", false);
    if (!get_arenas || !set_arenas || !is_initialized || !get_blocks || !set_blocks)
        return;
    is_hooked = false;
    has_tried = is_initialized();
    if (has_tried)
        hook_blocks(true);
    get_arenas(&arenas);
    set_arenas(&(struct arena_functions){arenas.context, allocate_arena, arenas.release});
}
