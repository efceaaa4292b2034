#include "tools/collect/attach/signal_frame.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "runtime/shared/base/compiler.h"
#include "runtime/shared/base/memory.h"

// The kernel's own results for a system call that it is going to restart.
enum { RESTART_FIRST = 512, RESTART_WITHOUT_HANDLER = 514, RESTART_LAST = 516 };
enum { SYSTEM_CALL_BYTES = 2, DIRECTION_FLAG = 0x400, CONTEXT_FLAGS = 3 /* Vectors and ss. */ };
enum { XSAVE_LEAF = 0xd, XSAVE_FEATURES = 64, XSAVE_LEGACY_FEATURES = 3, XSAVE_ALIGNMENT = 64 };
enum { XSAVE_KERNEL_OFFSET = 464, XSAVE_HEADER_OFFSET = 512, XSAVE_LEAST_BYTES = 576 };

struct kernel_frame {
    uint64_t return_address;
    uint64_t flags, link;
    stack_t stack; // The kernel refuses an empty one, and so the thread keeps its own.
    mcontext_t context;
    uint64_t mask;
    siginfo_t unused;
};

static uint32_t feature_ends[XSAVE_FEATURES];

static bool will_restart(const struct user_regs_struct *registers)
{
    return (long)registers->orig_rax >= 0 && -registers->rax >= RESTART_FIRST &&
           -registers->rax <= RESTART_LAST;
}

struct standing registers_standing(const struct user_regs_struct *registers)
{
    const struct user_regs_struct *r = registers;
    return (struct standing){
        .pc = r->rip,
        .sp = r->rsp,
        .thread_pointer = r->fs_base,
        .number = (long)r->orig_rax,
        .second_argument = r->rsi,
        .was_asleep = will_restart(r),
        .dwarf_registers = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8,
                            r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15, r->rip},
    };
}

long registers_result(const struct user_regs_struct *registers)
{
    return (long)registers->rax;
}

void registers_set_result(struct user_regs_struct *registers, long result)
{
    registers->rax = (uint64_t)result;
}

bool registers_undo_interruption(struct user_regs_struct *registers)
{
    // close has given up its descriptor by then.
    if ((long)registers->orig_rax < 0 || registers->orig_rax == SYS_close ||
        (long)registers->rax != -EINTR)
        return false;
    registers->rax = (uint64_t)-RESTART_WITHOUT_HANDLER;
    return true;
}

struct user_regs_struct registers_after_restart(const struct user_regs_struct *registers)
{
    struct user_regs_struct after = *registers;
    if (will_restart(registers)) {
        after.rax = after.orig_rax;
        after.rip -= SYSTEM_CALL_BYTES;
    }
    return after;
}

struct user_regs_struct registers_of_call(const struct user_regs_struct *home,
                                          struct remote_call call, uint64_t system_call,
                                          uint64_t frame)
{
    struct user_regs_struct registers = *home;
    registers.rip = call.function ?: system_call;
    registers.rsp = frame;
    registers.rax = (uint64_t)call.number;
    registers.orig_rax = UINT64_MAX;
    registers.eflags &= ~(uint64_t)DIRECTION_FLAG;
    registers.rdi = call.arguments[0];
    registers.rsi = call.arguments[1];
    registers.rdx = call.arguments[2];
    registers.rcx = registers.r10 = call.arguments[3];
    registers.r8 = call.arguments[4];
    registers.r9 = call.arguments[5];
    return registers;
}

struct user_regs_struct registers_of_return(const struct user_regs_struct *home, uint64_t sigreturn,
                                            uint64_t frame, long number)
{
    struct user_regs_struct registers = registers_of_call(
        home, (struct remote_call){.function = sigreturn}, 0, frame + sizeof(uint64_t));
    registers.orig_rax = (uint64_t)number;
    return registers;
}

void signal_frame_prepare(void)
{
    unsigned low = 0, high = 0, size = 0, offset = 0, unused;
    if (feature_ends[0])
        return;
    feature_ends[0] = XSAVE_LEAST_BYTES;
    __get_cpuid_count(XSAVE_LEAF, 0, &low, &unused, &unused, &high);
    for (unsigned feature = 2; feature < XSAVE_FEATURES; feature++)
        if (((uint64_t)high << 32 | low) >> feature & 1 &&
            __get_cpuid_count(XSAVE_LEAF, feature, &size, &offset, &unused, &unused))
            feature_ends[feature] = offset + size;
}

// Only the features in use: the kernel drops a state that is larger than the thread's own.
static struct _fpx_sw_bytes describe_vectors(const char *vectors)
{
    struct _fpx_sw_bytes description = {.magic1 = FP_XSTATE_MAGIC1};
    memcpy(&description.xstate_bv, vectors + XSAVE_HEADER_OFFSET, sizeof description.xstate_bv);
    description.xstate_bv |= XSAVE_LEGACY_FEATURES;
    for (unsigned feature = 0; feature < XSAVE_FEATURES; feature++)
        if (description.xstate_bv >> feature & 1)
            description.xstate_size = GREATER(description.xstate_size, feature_ends[feature]);
    description.extended_size = description.xstate_size + sizeof(uint32_t);
    return description;
}

size_t signal_frame_size(const struct signal_frame *frame)
{
    size_t vector_bytes = frame->vectors ? describe_vectors(frame->vectors).extended_size : 0;
    return sizeof(struct kernel_frame) + vector_bytes + 2 * (size_t)XSAVE_ALIGNMENT;
}

static uint64_t write_vectors(const struct remote *remote, uint64_t top, const char *vectors)
{
    struct _fpx_sw_bytes description = describe_vectors(vectors);
    uint64_t address = (top - description.extended_size) & -(uint64_t)XSAVE_ALIGNMENT;
    char *bytes = memory_zeroed(description.extended_size, 1);
    memcpy(bytes, vectors, description.xstate_size);
    memcpy(bytes + XSAVE_KERNEL_OFFSET, &description, sizeof description);
    memcpy(bytes + description.xstate_size, &(uint32_t){FP_XSTATE_MAGIC2}, sizeof(uint32_t));
    bool is_written = remote_write(remote, address, bytes, description.extended_size);
    free(bytes);
    return is_written ? address : 0;
}

uint64_t signal_frame_write(const struct remote *remote, uint64_t top, uint64_t sigreturn,
                            const struct signal_frame *frame)
{
    const struct user_regs_struct *r = &frame->registers;
    uint64_t vectors = frame->vectors ? write_vectors(remote, top, frame->vectors) : 0;
    if (frame->vectors && !vectors)
        return 0;
    const uint64_t words[NGREG] = {
        [REG_R8] = r->r8,
        [REG_R9] = r->r9,
        [REG_R10] = r->r10,
        [REG_R11] = r->r11,
        [REG_R12] = r->r12,
        [REG_R13] = r->r13,
        [REG_R14] = r->r14,
        [REG_R15] = r->r15,
        [REG_RDI] = r->rdi,
        [REG_RSI] = r->rsi,
        [REG_RBP] = r->rbp,
        [REG_RBX] = r->rbx,
        [REG_RDX] = r->rdx,
        [REG_RAX] = r->rax,
        [REG_RCX] = r->rcx,
        [REG_RSP] = r->rsp,
        [REG_RIP] = r->rip,
        [REG_EFL] = r->eflags,
        [REG_CSGSFS] = r->cs | r->ss << 48,
    };
    struct kernel_frame written = {.return_address = sigreturn,
                                   .flags = CONTEXT_FLAGS,
                                   .context.fpregs = (fpregset_t)vectors,
                                   .mask = frame->mask};
    memcpy(written.context.gregs, words, sizeof words);
    // Aligned as the stack is at a function's first instruction.
    uint64_t address = (((vectors ?: top) - sizeof written) & -UINT64_C(16)) - sizeof(uint64_t);
    return remote_write(remote, address, &written, sizeof written) ? address : 0;
}
#endif
