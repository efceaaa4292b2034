// The hook of syscall(), through which Rust, libstdc++ and abseil reach futexes.
//
// It is assembly, since any other call must be a jump that leaves the stack and the registers as
// they are: clone and vfork return on it twice.
#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include "interpose/real.h"
#include "runtime/waits.h"

#define TEXT_OF(value) #value
#define TEXT_OF_MACRO(value) TEXT_OF(value)

// Other calls go here, once `futex_find_syscall` has been called.
HIDDEN __attribute__((used)) __typeof__(syscall) *_Atomic futex_next_syscall;
HIDDEN __attribute__((used)) void futex_find_syscall(void);
HIDDEN __attribute__((used)) long futex_hook(long number, void *word, long operation, long value,
                                             long timeout, long other_word, long other_value);

void futex_find_syscall(void)
{
    hooks_prepare();
    futex_next_syscall = real.syscall;
}

// clang-format off
#if defined(__x86_64__)
#define SYSCALL_BODY \
    "   endbr64\n" \
    "   cmp $" TEXT_OF_MACRO(SYS_futex) ", %edi\n" \
    "   je futex_hook\n" \
    "1: mov futex_next_syscall(%rip), %r11\n" \
    "   test %r11, %r11\n" \
    "   jz 2f\n" \
    "   jmp *%r11\n" \
    "2: .irp name, rax, rdi, rsi, rdx, rcx, r8, r9\n" \
    "   push %\\name\n" \
    "   .cfi_adjust_cfa_offset 8\n" \
    "   .endr\n" \
    "   call futex_find_syscall\n" \
    "   .irp name, r9, r8, rcx, rdx, rsi, rdi, rax\n" \
    "   pop %\\name\n" \
    "   .cfi_adjust_cfa_offset -8\n" \
    "   .endr\n" \
    "   jmp 1b\n"
#else
#define SYSCALL_BODY \
    "   hint 34\n" \
    "   cmp w0, " TEXT_OF_MACRO(SYS_futex) "\n" \
    "   b.ne 1f\n" \
    "   b futex_hook\n" \
    "1: adrp x16, futex_next_syscall\n" \
    "   ldr x16, [x16, :lo12:futex_next_syscall]\n" \
    "   cbz x16, 2f\n" \
    "   br x16\n" \
    "2: stp x29, x30, [sp, -80]!\n" \
    "   .cfi_adjust_cfa_offset 80\n" \
    "   .cfi_rel_offset x30, 8\n" \
    "   stp x0, x1, [sp, 16]\n" \
    "   stp x2, x3, [sp, 32]\n" \
    "   stp x4, x5, [sp, 48]\n" \
    "   stp x6, x7, [sp, 64]\n" \
    "   bl futex_find_syscall\n" \
    "   ldp x0, x1, [sp, 16]\n" \
    "   ldp x2, x3, [sp, 32]\n" \
    "   ldp x4, x5, [sp, 48]\n" \
    "   ldp x6, x7, [sp, 64]\n" \
    "   ldp x29, x30, [sp], 80\n" \
    "   .cfi_adjust_cfa_offset -80\n" \
    "   .cfi_restore x30\n" \
    "   b 1b\n"
#endif

__asm__(".pushsection .text\n"
        ".p2align 4\n"
        ".globl syscall\n"
        ".type syscall, %function\n"
        "syscall:\n"
        ".cfi_startproc\n"
        SYSCALL_BODY
        ".cfi_endproc\n"
        ".size syscall, . - syscall\n"
        ".popsection\n");
// clang-format on

// How many sleepers an operation may wake.
static uint32_t woken_by(int command, long value)
{
    if (command == FUTEX_UNLOCK_PI)
        return 1;
    if (command == FUTEX_REQUEUE || command == FUTEX_CMP_REQUEUE)
        return UINT32_MAX; // Those that it moves to a lock have had their signal too.
    return command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET || command == FUTEX_WAKE_OP
               ? (uint32_t)value
               : 0;
}

// The word is never read here: an address that is wrong must fail with EFAULT.
long futex_hook(long number, void *word, long operation, long value, long timeout, long other_word,
                long other_value)
{
    uint32_t control = session_control();
    int command = (int)operation & FUTEX_CMD_MASK;
    bool waits =
        control & CONTROL_WAITS &&
        (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI);
    if (waits) {
        ++*lock_waiters_of(word);
        waits_note_begin(control, word, WAIT_KIND_FUTEX | (timeout ? WAIT_TIMED : 0), 0, CALLER);
    } else if (control & CONTROL_WAITS && woken_by(command, value) &&
               waits_wake_matters(word,
                                  !(operation & FUTEX_PRIVATE_FLAG) || *lock_waiters_of(word))) {
        waits_note_wake(word, WAIT_KIND_FUTEX, woken_by(command, value), CALLER);
    }
    long result = real.syscall(number, word, operation, value, timeout, other_word, other_value);
    if (waits) {
        locks_uncount_waiter(word);
        waits_note_end(word, result < 0 ? errno : 0);
    }
    return result;
}
