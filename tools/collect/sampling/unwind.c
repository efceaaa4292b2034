#include "tools/collect/sampling/unwind.h"
#include "tools/collect/sampling/python.h"

#include <dwarf.h>
#include <string.h>

enum {
    WORD = sizeof(uint64_t),
    WINDOW_BYTES = 4096,
    MOST_OPERANDS = 8,
    PROLOGUE_BYTES = 64,
    MOST_ROWS_BACK = 256,
    MOST_SEARCHED_BYTES = 256 << 10,
};

enum step { STEP_TAKEN, STEP_OUTERMOST, STEP_FAILED, STEP_NO_CODE };

struct walk {
    const struct space *space;
    struct registers now;
    bool is_interrupted; // `pc` is no return address.
    bool is_live;
    uint64_t window_start;
    struct text window;
    char copy[WINDOW_BYTES];
};

static bool load(struct walk *walk, uint64_t address, uint64_t *value)
{
    bool is_inside =
        walk->window.length >= WORD && address - walk->window_start <= walk->window.length - WORD;
    if (!is_inside && walk->is_live) {
        walk->window_start = address & -(uint64_t)WINDOW_BYTES;
        walk->window = (struct text){
            walk->copy, space_read(walk->space, walk->window_start, walk->copy, WINDOW_BYTES)};
        is_inside = address - walk->window_start + WORD <= walk->window.length;
    }
    if (is_inside)
        memcpy(value, walk->window.bytes + (address - walk->window_start), WORD);
    return is_inside;
}

static bool get(const struct registers *registers, uint64_t number, uint64_t *value)
{
    bool is_known = number < REGISTER_COUNT && registers->known >> number & 1;
    *value = is_known ? registers->values[number] : 0;
    return is_known;
}

static void set(struct registers *registers, int number, bool is_known, uint64_t value)
{
    registers->known = (registers->known & ~(UINT64_C(1) << number)) | (uint64_t)is_known << number;
    registers->values[number] = value;
}

static bool find_operand(const struct walk *walk, const Dwarf_Op *op, uint64_t base,
                         uint64_t *value)
{
    *value = op->atom == DW_OP_call_frame_cfa ? base : (uint64_t)op->atom - DW_OP_lit0;
    if (op->atom == DW_OP_call_frame_cfa || (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31))
        return true;
    bool is_extended = op->atom == DW_OP_bregx || op->atom == DW_OP_regx;
    uint64_t number = is_extended ? op->number : (uint64_t)op->atom - DW_OP_breg0;
    bool is_known = get(&walk->now, number, value);
    *value += is_extended ? op->number2 : op->number;
    return is_known;
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
    if (atom == DW_OP_plus)
        *left += right;
    else if (atom == DW_OP_and)
        *left &= right;
    else if (atom == DW_OP_ge)
        *left = *left >= right;
    else if (atom == DW_OP_shl)
        *left <<= right % 64;
    else
        return false;
    return true;
}

// Knows what compilers and linkers write for frames, the PLT and signals.
static bool evaluate(struct walk *walk, const Dwarf_Op *ops, size_t count, uint64_t base,
                     uint64_t *result)
{
    uint64_t operands[MOST_OPERANDS + 1] = {0}, *top = operands;
    for (const Dwarf_Op *op = ops; op < ops + count; op++) {
        if (op->atom == DW_OP_plus_uconst) {
            *top += op->number;
        } else if (op->atom == DW_OP_deref) {
            if (!load(walk, *top, top))
                return false;
        } else if (top > operands + 1 && combine(op->atom, top - 1, *top)) {
            top--;
        } else if (op->atom != DW_OP_stack_value &&
                   (top == operands + MOST_OPERANDS || !find_operand(walk, op, base, ++top))) {
            return false;
        }
    }
    *result = *top;
    return top > operands;
}

// A register that the row says nothing of has kept its value.
static enum step restore(struct walk *walk, Dwarf_Frame *row, int number, uint64_t base,
                         uint64_t *value)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(row, number, room, &ops, &count) != 0)
        return STEP_FAILED;
    if (!count) {
        bool is_known = get(&walk->now, (uint64_t)number, value);
        return ops ? STEP_OUTERMOST : is_known ? STEP_TAKEN : STEP_FAILED;
    }
    bool is_value = ops[count - 1].atom == DW_OP_stack_value || ops->atom == DW_OP_regx;
    return evaluate(walk, ops, count, base, value) && (is_value || load(walk, *value, value))
               ? STEP_TAKEN
               : STEP_FAILED;
}

static uint64_t without_signature(uint64_t address)
{
#if defined(__aarch64__)
    address &= (UINT64_C(1) << 48) - 1;
#endif
    return address;
}

#if defined(__x86_64__)
static bool is_based_on(Dwarf_Frame *row, uint64_t number, uint64_t *offset)
{
    Dwarf_Op *ops;
    size_t count;
    if (!row || dwarf_frame_cfa(row, &ops, &count) != 0 || count != 1 || ops->atom != DW_OP_bregx)
        return false;
    *offset = ops->number2;
    return ops->number == number;
}

// What the x86-64 prologue of the function at `address` subtracts from the stack pointer, or 0.
static uint64_t local_bytes(const struct walk *walk, const struct code *code, uint64_t address)
{
    uint64_t offset = 0;
    for (unsigned rows = 0; rows < MOST_ROWS_BACK; rows++) {
        Dwarf_Frame *row = binary_row(code->binary, address);
        Dwarf_Addr start, end;
        if (!row || dwarf_frame_info(row, &start, &end, NULL) < 0)
            return 0;
        address = start - 1;
        if (!is_based_on(row, REGISTER_SP, &offset) || offset != UINT64_C(2) * WORD)
            continue;
        uint8_t bytes[PROLOGUE_BYTES + sizeof(uint32_t)] = {0};
        space_read(walk->space, code_bias(code) + end, bytes, sizeof bytes);
        const uint8_t *wide = memmem(bytes, PROLOGUE_BYTES, "\x48\x81\xec", 3);
        const uint8_t *narrow = memmem(bytes, PROLOGUE_BYTES, "\x48\x83\xec", 3);
        uint32_t size = narrow ? narrow[3] : 0;
        if (wide && (!narrow || wide < narrow))
            memcpy(&size, wide + 3, sizeof size);
        return size;
    }
    return 0;
}

static bool follows_call(const struct walk *walk, uint64_t address)
{
    enum { DIRECT = 0xe8, INDIRECT = 0xff, OPERATION_BITS = 0x38, CALL = 0x10 };
    uint8_t before[7];
    if (!space_find(walk->space, address - 1) ||
        space_read(walk->space, address - sizeof before, before, sizeof before) != sizeof before)
        return false;
    for (size_t i = 0; i + 1 < sizeof before; i++)
        if (before[i] == INDIRECT && (before[i + 1] & OPERATION_BITS) == CALL)
            return true;
    return before[sizeof before - 5] == DIRECT;
}

// The kernel does not tell a sleeper's frame pointer. It points at a saved one, below the first
// return address past the function's variables, which may hold stale ones.
static void find_frame_pointer(struct walk *walk, uint64_t skipped)
{
    uint64_t start = walk->now.values[REGISTER_SP] + skipped, word;
    for (uint64_t slot = start; slot < start + MOST_SEARCHED_BYTES; slot += WORD) {
        if (!load(walk, slot + WORD, &word))
            return;
        if (slot / WORD % 2 == 0 && follows_call(walk, word)) {
            set(&walk->now, REGISTER_FP, true, slot);
            return;
        }
    }
}
#endif

static enum step step_by_row(struct walk *walk, Dwarf_Frame *row)
{
    static const int followed[] = FOLLOWED_REGISTERS;
    struct registers caller = {0};
    Dwarf_Op *ops;
    size_t count;
    uint64_t base, value;
    bool is_signal;
    int return_register = dwarf_frame_info(row, NULL, NULL, &is_signal);
    if (dwarf_frame_cfa(row, &ops, &count) != 0 || !evaluate(walk, ops, count, 0, &base))
        return STEP_FAILED;
    enum step step = restore(walk, row, return_register, base, &caller.pc);
    if (step != STEP_TAKEN || !caller.pc)
        return step == STEP_TAKEN ? STEP_OUTERMOST : step;
    if (!is_signal && base + walk->is_interrupted <= walk->now.values[REGISTER_SP])
        return STEP_FAILED;
    for (size_t i = 0; i < COUNT_OF(followed); i++) {
        step = restore(walk, row, followed[i], base, &value);
        // In an epilogue, the slot of a register that has been popped is not in the copy.
        bool is_known = step == STEP_TAKEN || get(&walk->now, (uint64_t)followed[i], &value);
        set(&caller, followed[i], is_known, value);
    }
    set(&caller, REGISTER_SP, true, base);
    caller.pc = without_signature(caller.pc);
    walk->now = caller;
    walk->is_interrupted = is_signal;
    return STEP_TAKEN;
}

// For generated code, and for Go.
static enum step step_by_frame_pointer(struct walk *walk)
{
    struct registers caller = {0};
    uint64_t frame, saved;
    if (!get(&walk->now, REGISTER_FP, &frame) || frame < walk->now.values[REGISTER_SP] ||
        !load(walk, frame, &saved) || !load(walk, frame + WORD, &caller.pc) ||
        !space_find(walk->space, without_signature(caller.pc) - 1))
        return STEP_FAILED;
    caller.pc = without_signature(caller.pc);
    set(&caller, REGISTER_FP, true, saved);
    set(&caller, REGISTER_SP, true, frame + UINT64_C(2) * WORD);
    walk->now = caller;
    walk->is_interrupted = false;
    return STEP_TAKEN;
}

static enum step take_step(struct walk *walk, const struct code *code, uint64_t address)
{
    Dwarf_Frame *row = code->binary ? binary_row(code->binary, address - code_bias(code)) : NULL;
#if defined(__x86_64__)
    uint64_t unused;
    // The PLT's rule reads it.
    set(&walk->now, REGISTER_COUNT - 1, walk->is_interrupted, walk->now.pc);
    if (walk->is_live && !get(&walk->now, REGISTER_FP, &unused) &&
        is_based_on(row, REGISTER_FP, &unused)) {
        find_frame_pointer(walk, local_bytes(walk, code, address - code_bias(code)));
        row = binary_row(code->binary, address - code_bias(code));
    }
#endif
    return row ? step_by_row(walk, row) : step_by_frame_pointer(walk);
}

static enum step walk_up(const struct space *space, const struct stopped_thread *thread,
                         struct backtrace *out)
{
    struct walk walk;
    walk.space = space;
    walk.now = thread->registers;
    walk.is_live = !thread->stack.bytes;
    walk.is_interrupted = !walk.is_live;
    walk.window_start = walk.now.values[REGISTER_SP];
    walk.window = thread->stack;
    enum step step = STEP_TAKEN;
    size_t most = space->watched->setting->options->drain.max_depth;
    for (out->depth = 0; step == STEP_TAKEN && out->depth < most;) {
        uint64_t address = walk.now.pc - !walk.is_interrupted;
        const struct code *code = space_find(space, address);
        if (!code)
            return STEP_NO_CODE;
        out->stack_pointers[out->depth] = walk.now.values[REGISTER_SP];
        out->addresses[out->depth++] = address + 1;
        step = take_step(&walk, code, address);
    }
    return step;
}

void unwind(struct space *space, const struct stopped_thread *thread, struct backtrace *out)
{
    space_refresh(space, false);
    enum step step = walk_up(space, thread, out);
    if (step == STEP_NO_CODE && space_refresh(space, true))
        step = walk_up(space, thread, out);
    out->marker = step == STEP_OUTERMOST ? 0
                  : step == STEP_TAKEN   ? FRAME_OFFSET_TOO_DEEP
                                         : FRAME_OFFSET_CUT;
}

uint32_t backtrace_stack(const struct backtrace *backtrace,
                         const struct interpreted_stack *interpreted, const struct space *space)
{
    struct drain *drain = space->watched->setting->drain;
    uint32_t frames[MAX_STACK_DEPTH + 1];
    size_t count = 0;
    size_t left =
        interpreted ? LESSER(interpreted->frames.count, MAX_STACK_DEPTH - backtrace->depth) : 0;
    if (backtrace->marker && backtrace->depth)
        frames[count++] = drain_frame(drain, 0, backtrace->marker, 0);
    for (size_t i = backtrace->depth; i-- > 0;) {
        frames[count] = space_frame(space, backtrace->addresses[i]);
        count += frames[count] != 0;
        while (left &&
               (!i || interpreted->frames.items[left - 1].anchor >= backtrace->stack_pointers[i]))
            frames[count++] = interpreted->frames.items[--left].id;
    }
    return drain_stack(drain, frames, count);
}
