// Remembers whole stacks of a busy thread, each with the checks that prove it, so that a stack that
// comes again costs no walk at all. Safe in a hook.
//
// A memo is found by the caller's registers and by the stack before it, which tell nearly all of a
// server's stacks apart. An interpreter's are too many: there the memos miss, and take a rest.
#pragma once

#include "runtime/shared/base/hash.h"
#include "runtime/unwind/walk.h"

enum { MEMO_SLOT_BITS = 11, MEMO_MAX_CREDIT = 2048, MEMO_STRIDE = 4 };

struct memo {
    uintptr_t pc, sp, fp;
    uint32_t id;
    uint16_t count;
    uint8_t capacity;
    bool needs_fp;
    struct stack_check checks[]; // Innermost first, padded to whole strides with repeats.
};

// All zero, it has no memory yet.
struct memos {
    struct memo **slots; // NULL during a rest.
    uint32_t last_id;
    int64_t credit; // Hits raise it and misses lower it; during a rest it counts the walks.
    size_t used;
    struct memo_store *store;
};

ALWAYS_INLINE struct memo **memos_slot(const struct memos *memos, struct caller caller)
{
    uint64_t key = (caller.pc ^ caller.sp << 16) + ((uint64_t)memos->last_id << 32);
    return &memos->slots[hash_top(key, 64 - MEMO_SLOT_BITS)];
}

// Going outward and stopping at the first difference, it reads only what a walk would read.
ALWAYS_INLINE bool memo_holds(const struct memo *memo)
{
    for (const struct stack_check *check = memo->checks, *end = check + memo->count; check < end;
         check += MEMO_STRIDE) {
#pragma GCC unroll 4
        for (size_t i = 0; i < MEMO_STRIDE; i++)
            if (UNLIKELY(*check[i].slot != check[i].value))
                return false;
    }
    return true;
}

// The id that was stored for the caller's stack, or 0.
ALWAYS_INLINE uint32_t memos_find(struct memos *memos, struct caller caller)
{
    const struct memo *memo = memos->slots ? *memos_slot(memos, caller) : NULL;
    if (!memo || memo->pc != caller.pc || memo->sp != caller.sp ||
        (memo->needs_fp && memo->fp != caller.fp) || !memo_holds(memo))
        return 0;
    memos->credit++;
    return memos->last_id = memo->id;
}

void memos_store(struct memos *memos, const struct walker *walker, uint32_t id);
void memos_end_rest(struct memos *memos);
void memos_clear(struct memos *memos);

// After a miss, with the stack that the walker then found.
ALWAYS_INLINE void memos_learn(struct memos *memos, const struct walker *walker, uint32_t id)
{
    if (memos->slots)
        memos_store(memos, walker, id);
    else if (UNLIKELY(++memos->credit == MEMO_MAX_CREDIT))
        memos_end_rest(memos);
}
