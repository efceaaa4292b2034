#include "runtime/unwind/memo.h"

#include <string.h>

#include "runtime/pages.h"

enum { STORE_BYTES = 384 << 10, MISS_COST = 2, REST_WALKS = 100000, MAX_CHECKS = 252 };

struct memo_store {
    struct memo *slots[1 << MEMO_SLOT_BITS];
    _Alignas(struct memo) char bytes[STORE_BYTES];
};

void memos_clear(struct memos *memos)
{
    if (memos->used)
        memset(memos->store->slots, 0, sizeof memos->store->slots);
    memos->used = 0;
}

static void begin_rest(struct memos *memos)
{
    memos->slots = NULL;
    memos->credit = -REST_WALKS;
}

// A thread starts with a short rest, so one that does little never needs the memory.
COLD void memos_end_rest(struct memos *memos)
{
    if (!memos->store)
        memos->store = pages_map(sizeof *memos->store);
    if (memos->store)
        memos->slots = memos->store->slots;
    else
        begin_rest(memos);
}

static struct memo *allocate(struct memos *memos, size_t checks)
{
    size_t size = sizeof(struct memo) + checks * sizeof(struct stack_check);
    if (memos->used + size > STORE_BYTES)
        memos_clear(memos);
    struct memo *memo = (struct memo *)(memos->store->bytes + memos->used);
    memos->used += size;
    memo->capacity = (uint8_t)checks;
    return memo;
}

void memos_store(struct memos *memos, const struct walker *walker, uint32_t id)
{
    const struct stack_frame *innermost = &walker->frames[walker->depth];
    size_t checks = innermost->checks,
           padded = (checks + MEMO_STRIDE - 1) / MEMO_STRIDE * MEMO_STRIDE;
    if (id && walker->is_provable && !walker->read_registers && padded <= MAX_CHECKS) {
        struct memo **slot =
            memos_slot(memos, (struct caller){innermost->pc, innermost->sp, innermost->fp});
        struct memo *memo = *slot && (*slot)->capacity >= padded ? *slot : allocate(memos, padded);
        *memo = (struct memo){innermost->pc,    innermost->sp,  innermost->fp,      id,
                              (uint16_t)padded, memo->capacity, innermost->needs_fp};
        for (size_t i = 0; i < padded; i++)
            memo->checks[i] = walker->checks[checks - 1 - LESSER(i, checks - 1)];
        *slot = memo;
    }
    memos->last_id = id;
    memos->credit = LESSER(memos->credit, MEMO_MAX_CREDIT) - MISS_COST;
    if (memos->credit < 0)
        begin_rest(memos);
}
