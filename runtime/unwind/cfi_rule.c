// Runs a function's CFI program up to an address, following only the frame base, the frame pointer
// and the return address.
#include "runtime/unwind/cfi.h"
#include "runtime/unwind/dwarf_reader.h"

#if defined(__x86_64__)
enum { REGISTER_FP = 6, REGISTER_SP = 7 };
#else
enum { REGISTER_FP = 29, REGISTER_SP = 31 };
#endif

enum { MAX_REMEMBERED = 4, WORD = sizeof(uintptr_t) };

enum instruction {
    CFA_NOP = 0x00,
    CFA_SET_LOC = 0x01,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2 = 0x03,
    CFA_ADVANCE_LOC4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEF_CFA = 0x0c,
    CFA_DEF_CFA_REGISTER = 0x0d,
    CFA_DEF_CFA_OFFSET = 0x0e,
    CFA_DEF_CFA_EXPRESSION = 0x0f,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_EXTENDED_SF = 0x11,
    CFA_DEF_CFA_SF = 0x12,
    CFA_DEF_CFA_OFFSET_SF = 0x13,
    CFA_VAL_OFFSET = 0x14,
    CFA_VAL_OFFSET_SF = 0x15,
    CFA_VAL_EXPRESSION = 0x16,
    CFA_NEGATE_RA_STATE = 0x2d,
    CFA_GNU_ARGS_SIZE = 0x2e,
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_OPERAND_MASK = 0x3f,
};

enum operation { OP_DEREF = 0x06, OP_PLUS_UCONST = 0x23, OP_BREG0 = 0x70 };

struct saved {
    int32_t offset;
    uint8_t place;
};

struct row {
    int32_t base_offset;
    uint8_t base_register; // UINT8_MAX for a base that no rule can express.
    uint8_t addend;
    bool is_indirect;
    struct saved fp, return_address, asked;
};

struct machine {
    const struct cfi_entry *entry;
    uintptr_t location;
    uint64_t asked; // One more register to follow.
    struct row row, initial, remembered[MAX_REMEMBERED];
    unsigned remembered_count;
};

// What does not fit becomes a value that no rule takes.
static int32_t narrow(uint64_t value)
{
    return (int64_t)value == (int32_t)value ? (int32_t)value : INT32_MAX;
}

static int32_t scale(const struct machine *machine, uint64_t value)
{
    return narrow(value * (uint64_t)machine->entry->data_factor);
}

static void save(struct machine *machine, uint64_t number, enum cfi_place place, int32_t offset)
{
    if (number == machine->asked)
        machine->row.asked = (struct saved){offset, place};
    if (number == REGISTER_FP)
        machine->row.fp = (struct saved){offset, place};
    else if (number == machine->entry->return_register)
        machine->row.return_address = (struct saved){offset, place};
}

static void restore(struct machine *machine, uint64_t number)
{
    struct saved saved = number == REGISTER_FP      ? machine->initial.fp
                         : number == machine->asked ? machine->initial.asked
                                                    : machine->initial.return_address;
    save(machine, number, saved.place, saved.offset);
}

static void set_base_register(struct row *row, uint64_t number)
{
    row->base_register = (uint8_t)LESSER(number, UINT8_MAX);
    row->is_indirect = false;
}

static struct cursor take_expression(struct cursor *program)
{
    uint64_t size = cursor_number(program);
    return dwarf_take(program, size);
}

// Understands `breg N; deref`, with or without `plus_uconst`, as stack realignment emits it.
static void set_base_expression(struct row *row, struct cursor expression)
{
    uint64_t addend = 0;
    row->base_register = (uint8_t)(dwarf_byte(&expression) - OP_BREG0);
    row->base_offset = narrow((uint64_t)dwarf_signed(&expression));
    row->is_indirect = true;
    expression.failed |= dwarf_byte(&expression) != OP_DEREF;
    if (expression.next < expression.end) {
        expression.failed |= dwarf_byte(&expression) != OP_PLUS_UCONST;
        addend = cursor_number(&expression);
    }
    row->addend = (uint8_t)LESSER(addend, UINT8_MAX);
    if (expression.failed || expression.next < expression.end)
        row->base_register = UINT8_MAX;
}

static void save_by_expression(struct machine *machine, uint64_t number, struct cursor expression)
{
    bool from_fp = dwarf_byte(&expression) == OP_BREG0 + REGISTER_FP;
    int32_t offset = narrow((uint64_t)dwarf_signed(&expression));
    from_fp &= !expression.failed && expression.next == expression.end;
    save(machine, number, from_fp ? PLACE_AT_FP : PLACE_ELSEWHERE, offset);
}

// The instructions whose first operand is a register.
static bool run_on_register(struct machine *machine, uint8_t instruction, struct cursor *program)
{
    uint64_t number = cursor_number(program);
    switch (instruction) {
    case CFA_OFFSET_EXTENDED:
        save(machine, number, PLACE_AT_BASE, scale(machine, cursor_number(program)));
        return true;
    case CFA_OFFSET_EXTENDED_SF:
        save(machine, number, PLACE_AT_BASE, scale(machine, (uint64_t)dwarf_signed(program)));
        return true;
    case CFA_RESTORE_EXTENDED:
        restore(machine, number);
        return true;
    case CFA_UNDEFINED:
    case CFA_SAME_VALUE:
        save(machine, number, instruction == CFA_UNDEFINED ? PLACE_UNDEFINED : PLACE_UNCHANGED, 0);
        return true;
    case CFA_REGISTER:
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF:
        cursor_number(program);
        save(machine, number, PLACE_ELSEWHERE, 0);
        return true;
    case CFA_VAL_EXPRESSION:
        take_expression(program);
        save(machine, number, PLACE_ELSEWHERE, 0);
        return true;
    case CFA_EXPRESSION:
        save_by_expression(machine, number, take_expression(program));
        return true;
    case CFA_DEF_CFA:
        machine->row.base_offset = narrow(cursor_number(program));
        break;
    case CFA_DEF_CFA_SF:
        machine->row.base_offset = scale(machine, (uint64_t)dwarf_signed(program));
        break;
    case CFA_DEF_CFA_REGISTER:
        break;
    default:
        return false;
    }
    set_base_register(&machine->row, number);
    return true;
}

static bool run_extended(struct machine *machine, uint8_t instruction, struct cursor *program)
{
    switch (instruction) {
    case CFA_NOP:
    case CFA_NEGATE_RA_STATE:
        return true;
    case CFA_SET_LOC:
        machine->location = dwarf_pointer(program, machine->entry->pointer_encoding);
        return true;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        machine->location += dwarf_fixed(program, (size_t)1 << (instruction - CFA_ADVANCE_LOC1)) *
                             machine->entry->code_factor;
        return true;
    case CFA_REMEMBER_STATE:
        if (machine->remembered_count == MAX_REMEMBERED)
            return false;
        machine->remembered[machine->remembered_count++] = machine->row;
        return true;
    case CFA_RESTORE_STATE:
        if (!machine->remembered_count)
            return false;
        machine->row = machine->remembered[--machine->remembered_count];
        return true;
    case CFA_DEF_CFA_OFFSET:
        machine->row.base_offset = narrow(cursor_number(program));
        return true;
    case CFA_DEF_CFA_OFFSET_SF:
        machine->row.base_offset = scale(machine, (uint64_t)dwarf_signed(program));
        return true;
    case CFA_DEF_CFA_EXPRESSION:
        set_base_expression(&machine->row, take_expression(program));
        return true;
    case CFA_GNU_ARGS_SIZE:
        cursor_number(program);
        return true;
    default:
        return run_on_register(machine, instruction, program);
    }
}

static bool run(struct machine *machine, struct cursor program, uintptr_t address)
{
    while (program.next < program.end && !program.failed && machine->location <= address) {
        uint8_t instruction = dwarf_byte(&program), operand = instruction & CFA_OPERAND_MASK;
        if (instruction - operand == CFA_ADVANCE_LOC)
            machine->location += operand * machine->entry->code_factor;
        else if (instruction - operand == CFA_OFFSET)
            save(machine, operand, PLACE_AT_BASE, scale(machine, cursor_number(&program)));
        else if (instruction - operand == CFA_RESTORE)
            restore(machine, operand);
        else if (!run_extended(machine, instruction, &program))
            return false;
    }
    return !program.failed;
}

static bool fits(int32_t offset, unsigned bits)
{
    int32_t limit = 1 << (bits - 1);
    return offset % WORD == 0 && offset / WORD >= -limit && offset / WORD < limit;
}

static union rule reduce(const struct row *row)
{
    if (row->return_address.place == PLACE_UNDEFINED)
        return (union rule){.kind = RULE_OUTERMOST};
    bool from_fp = row->base_register == REGISTER_FP;
    bool from_other = !from_fp && row->base_register != REGISTER_SP;
    if ((from_other && (row->is_indirect || row->base_register == UINT8_MAX)) ||
        !fits(row->base_offset, RULE_BASE_BITS) || row->return_address.place != PLACE_AT_BASE ||
        !fits(row->return_address.offset, RULE_SLOT_BITS) ||
        (row->is_indirect && !fits(row->addend, RULE_ADDEND_BITS + 1)))
        return (union rule){.kind = RULE_UNKNOWN};
    union rule rule = {
        .kind = from_other ? RULE_FROM_OTHER
                           : (row->is_indirect ? RULE_VIA_SP : RULE_FROM_SP) + from_fp,
        .saved_fp = row->fp.place == PLACE_UNCHANGED ? FP_UNCHANGED : FP_LOST,
        .addend = row->is_indirect ? row->addend / WORD : 0,
        .return_offset = row->return_address.offset / WORD,
        // A slot that is sure to be readable, so that a step can load it without a branch.
        .fp_offset = row->return_address.offset / WORD,
        .base_offset = row->base_offset / WORD,
    };
    if ((row->fp.place == PLACE_AT_BASE || row->fp.place == PLACE_AT_FP) &&
        fits(row->fp.offset, RULE_SLOT_BITS)) {
        rule.saved_fp = row->fp.place == PLACE_AT_BASE ? FP_AT_BASE : FP_AT_FP;
        rule.fp_offset = row->fp.offset / WORD;
    }
    return rule;
}

static bool find_row(const struct cfi_entry *entry, uintptr_t address, uint64_t asked,
                     struct row *row)
{
    struct machine machine = {
        .entry = entry, .location = entry->start, .asked = asked, .row.base_register = UINT8_MAX};
    bool understood = run(&machine, entry->common_program, address);
    machine.initial = machine.row;
    understood = understood && run(&machine, entry->program, address);
    *row = machine.row;
    return understood;
}

union rule cfi_rule(const struct cfi_tables *tables, uintptr_t address)
{
    struct cfi_entry entry;
    struct row row;
    if (!cfi_find(tables, address, &entry))
        return (union rule){.kind = RULE_UNKNOWN};
    if (entry.is_signal_frame)
        return (union rule){.kind = RULE_SIGNAL};
    return find_row(&entry, address, UINT64_MAX, &row) ? reduce(&row)
                                                       : (union rule){.kind = RULE_UNKNOWN};
}

struct cfi_detail cfi_detail(const struct cfi_tables *tables, uintptr_t address, uint8_t asked)
{
    struct cfi_entry entry;
    struct row row;
    if (!cfi_find(tables, address, &entry) || !find_row(&entry, address, asked, &row))
        return (struct cfi_detail){UINT8_MAX, PLACE_ELSEWHERE, 0};
    return (struct cfi_detail){row.base_register, row.asked.place, row.asked.offset};
}
