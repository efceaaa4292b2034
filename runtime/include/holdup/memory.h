// Memory that the program hands out by itself, from pools and arenas. Part of <holdup.h>.
//
// Each pool has addresses of its own, and 0 is one of them. A NULL pool is the unnamed one.
// Announce an allocation after it is made, and a free before the block can be used again.
#ifndef HOLDUP_MEMORY_H
#define HOLDUP_MEMORY_H

#include "lookup.h"

HOLDUP_INLINE_ HOLDUP_UNREAD_ void holdup_alloc_named(const void *pointer, size_t size,
                                                      const char *pool)
{
    HOLDUP_CALL_(pool_alloc(HOLDUP_ADDRESS_(pointer), size, pool));
}

HOLDUP_INLINE_ HOLDUP_UNREAD_ void holdup_free_named_sized(const void *pointer, size_t size,
                                                           const char *pool)
{
    HOLDUP_CALL_(pool_free(HOLDUP_ADDRESS_(pointer), size, pool));
}

HOLDUP_INLINE_ HOLDUP_UNREAD_ void holdup_free_named(const void *pointer, const char *pool)
{
    holdup_free_named_sized(pointer, 0, pool);
}

// These three use the unnamed pool and, like malloc and free, take NULL for no block.
HOLDUP_INLINE_ HOLDUP_UNREAD_ void holdup_alloc(const void *pointer, size_t size)
{
    if (pointer)
        holdup_alloc_named(pointer, size, HOLDUP_NULL_);
}

HOLDUP_INLINE_ HOLDUP_UNREAD_ void holdup_free_sized(const void *pointer, size_t size)
{
    if (pointer)
        holdup_free_named_sized(pointer, size, HOLDUP_NULL_);
}

HOLDUP_INLINE_ HOLDUP_UNREAD_ void holdup_free(const void *pointer)
{
    holdup_free_sized(pointer, 0);
}

// Frees every live block of the pool.
HOLDUP_INLINE_ void holdup_pool_drop(const char *pool)
{
    HOLDUP_CALL_(pool_drop(pool));
}

// An allocator of the caller's. The three functions below call it and trace what it does; they
// call it also where holdup is absent or disabled.
struct holdup_allocator {
    size_t size; // sizeof(struct holdup_allocator)
    const char *pool;
    void *context;
    void *(*allocate)(void *context, size_t size, size_t alignment);
    // Needed only by holdup_allocator_realloc. Returns NULL, and keeps the block, where it fails.
    void *(*reallocate)(void *context, void *block, size_t old_size, size_t size);
    void (*release)(void *context, void *block, size_t size);
};

HOLDUP_INLINE_ void *holdup_allocator_alloc(const struct holdup_allocator *allocator, size_t size,
                                            size_t alignment)
{
    void *block = allocator->allocate(allocator->context, size, alignment);
    if (block)
        holdup_alloc_named(block, size, allocator->pool);
    return block;
}

// A size of 0 frees the block. The free is announced before another thread can get the address,
// and taken back on failure.
HOLDUP_INLINE_ void *holdup_allocator_realloc(const struct holdup_allocator *allocator, void *block,
                                              size_t old_size, size_t size)
{
    const uintptr_t old_address = HOLDUP_ADDRESS_(block);
    void *resized;
    if (block)
        HOLDUP_CALL_(pool_free_to_resize(old_address, old_size, allocator->pool));
    resized = allocator->reallocate(allocator->context, block, old_size, size);
    if (resized)
        holdup_alloc_named(resized, size, allocator->pool);
    else if (old_address && size)
        HOLDUP_CALL_(pool_resize_failed(old_address, old_size, allocator->pool));
    return resized;
}

HOLDUP_INLINE_ void holdup_allocator_free(const struct holdup_allocator *allocator, void *block,
                                          size_t size)
{
    if (!block)
        return;
    holdup_free_named_sized(block, size, allocator->pool);
    allocator->release(allocator->context, block, size);
}

#endif
