// All that borrowing a thread has to know of the processor: its registers, and the frame from which
// sigreturn restores them. Only x86-64 is done.
#pragma once

#include <sys/user.h>

#include "tools/collect/attach/remote.h"

enum { DWARF_REGISTERS = 17, DWARF_STACK_POINTER = 7, RED_ZONE_BYTES = 128, PAGE_BYTES = 4096 };

struct remote_call {
    uint64_t function; // 0 for the system call `number`.
    long number;
    uint64_t arguments[6];
};

// Where a thread was stopped.
struct standing {
    uint64_t pc, sp, thread_pointer;
    long number; // Of the system call that it was in or has just left; -1 for none.
    uint64_t second_argument;
    bool was_asleep; // In that call, which will go on.
    uint64_t dwarf_registers[DWARF_REGISTERS];
};

struct standing registers_standing(const struct user_regs_struct *registers);
long registers_result(const struct user_regs_struct *registers);
void registers_set_result(struct user_regs_struct *registers, long result);
// Where a stop has made a system call fail with EINTR, has the kernel make it again instead, unless
// a signal handler runs first. False if there is nothing to change.
bool registers_undo_interruption(struct user_regs_struct *registers);
// As the kernel would leave them in order to restart the system call, if there is one to restart.
struct user_regs_struct registers_after_restart(const struct user_regs_struct *registers);
// `system_call` is code that makes one and returns. The call returns through `frame`.
struct user_regs_struct registers_of_call(const struct user_regs_struct *home,
                                          struct remote_call call, uint64_t system_call,
                                          uint64_t frame);
// At the code of sigreturn. `number` is the system call for the kernel to make first, or -1.
struct user_regs_struct registers_of_return(const struct user_regs_struct *home, uint64_t sigreturn,
                                            uint64_t frame, long number);

struct signal_frame {
    struct user_regs_struct registers;
    uint64_t mask;
    const char *vectors; // As NT_X86_XSTATE has them; NULL for fresh ones.
};

// Asks the processor, which is slow in a virtual machine, so it comes before a thread is stopped.
void signal_frame_prepare(void);
size_t signal_frame_size(const struct signal_frame *frame);
// Writes it below `top`, beginning with `sigreturn` as a return address. Returns its address, or 0.
uint64_t signal_frame_write(const struct remote *remote, uint64_t top, uint64_t sigreturn,
                            const struct signal_frame *frame);
