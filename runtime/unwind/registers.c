// A register that calls preserve has the value that the outermost of the later frames saved, or
// else the one that it still has. The later frames are those walked so far, and the hook's own.
#include "runtime/unwind/registers.h"

#include "runtime/unwind/generated.h"
#include "runtime/unwind/rule_cache.h"

enum { WORD = sizeof(uintptr_t), MOST_OWN_FRAMES = 16 };

// clang-format off
#if defined(__x86_64__)
#define PRESERVED(EACH) \
    EACH(3, "%%rbx") EACH(12, "%%r12") EACH(13, "%%r13") EACH(14, "%%r14") EACH(15, "%%r15")
#define COPY_FROM(name) "mov " name ", %0"
#else
#define PRESERVED(EACH) \
    EACH(19, "x19") EACH(20, "x20") EACH(21, "x21") EACH(22, "x22") EACH(23, "x23") \
    EACH(24, "x24") EACH(25, "x25") EACH(26, "x26") EACH(27, "x27") EACH(28, "x28")
#define COPY_FROM(name) "str " name ", %0"
#endif
// clang-format on

struct search {
    struct walker *walker;
    uint8_t number;
    bool is_known;
    uintptr_t value;
    struct caller start;
};

// It needs no preserved register itself, so it sees its caller's.
static NOINLINE void begin_search(struct search *search)
{
    uintptr_t values[32];
    uint32_t preserved = 0;
#define READ_REGISTER(number, name)                           \
    __asm__ volatile(COPY_FROM(name) : "=m"(values[number])); \
    preserved |= UINT32_C(1) << (number);
    PRESERVED(READ_REGISTER)
    search->is_known = search->number < COUNT_OF(values) && preserved >> search->number & 1;
    search->value = search->is_known ? values[search->number] : 0;
    search->start = CALLER;
}

static bool read_word(const struct search *search, uintptr_t slot, uintptr_t *value)
{
    if (slot % WORD || !readable_word(&search->walker->readable, slot))
        return false;
    *value = *(const uintptr_t *)slot;
    return true;
}

static struct cfi_detail detail_at(uintptr_t pc, uint8_t asked)
{
    struct cfi_tables room;
    const struct cfi_tables *tables = tables_of_code(pc - 1, &room);
    return tables ? cfi_detail(tables, pc - 1, asked)
                  : (struct cfi_detail){UINT8_MAX, PLACE_ELSEWHERE, 0};
}

static void pass_frame(struct search *search, struct caller frame, uintptr_t base)
{
    struct cfi_detail detail = detail_at(frame.pc, search->number);
    if (detail.place != PLACE_UNCHANGED)
        search->is_known = (detail.place == PLACE_AT_BASE || detail.place == PLACE_AT_FP) &&
                           read_word(search,
                                     (detail.place == PLACE_AT_FP ? frame.fp : base) +
                                         (uintptr_t)(intptr_t)detail.offset,
                                     &search->value);
}

static void pass_own_frames(struct search *search, uintptr_t callers_sp)
{
    struct caller at = search->start;
    for (unsigned count = 0; at.sp != callers_sp && count < MOST_OWN_FRAMES; count++) {
        union rule rule = rule_at(at.pc = without_signature(at.pc));
        uintptr_t base =
            (rule.kind == RULE_FROM_FP ? at.fp : at.sp) + (uintptr_t)rule.base_offset * WORD;
        pass_frame(search, at, base);
        if (!rule_is_plain(rule) ||
            !read_word(search, base + (uintptr_t)rule.return_offset * WORD, &at.pc) ||
            (rule.saved_fp == FP_AT_BASE &&
             !read_word(search, base + (uintptr_t)rule.fp_offset * WORD, &at.fp)))
            break;
        at.sp = base;
    }
    search->is_known &= at.sp == callers_sp;
}

COLD NOINLINE void registers_resolve_rule(struct walker *walker, struct walked_frame *frame)
{
    struct search search = {.walker = walker, .number = detail_at(frame->pc, 0).base_register};
    begin_search(&search);
    pass_own_frames(&search, walker->walked->sp);
    for (const struct walked_frame *each = walker->walked; each < frame; each++)
        pass_frame(&search, (struct caller){each->pc, each->sp, each->fp}, each[1].sp);
    uintptr_t words = (search.value - frame->sp) / WORD + (uintptr_t)frame->rule.base_offset;
    bool fits = search.is_known && words < (uintptr_t)1 << (RULE_BASE_BITS - 1);
    frame->rule.kind = fits ? RULE_FROM_SP : RULE_UNKNOWN;
    frame->rule.addend = 0;
    frame->rule.base_offset = fits ? (int64_t)words : 0;
    walker->has_left_stack = walker->read_registers = true;
}
