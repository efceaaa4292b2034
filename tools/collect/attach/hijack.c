#include "tools/collect/attach/hijack.h"

#include <elf.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#if defined(__x86_64__)
enum { SCRATCH_BYTES = 256 << 10, SYSTEM_CALL_STOP = SIGTRAP | 0x80, ANSWER_POLL_MS = 1 };

enum stop { STOP_LOST, STOP_NONE, STOP_INTERRUPTED, STOP_AT_SYSTEM_CALL, STOP_BY_SIGNAL };

static bool transfer(struct hijack *hijack, enum __ptrace_request request, long set, void *bytes,
                     size_t size)
{
    hijack->is_lost |= ptrace(request, hijack->tid, set, &(struct iovec){bytes, size}) != 0;
    return !hijack->is_lost;
}

static bool get_registers(struct hijack *hijack, struct user_regs_struct *registers)
{
    return transfer(hijack, PTRACE_GETREGSET, NT_PRSTATUS, registers, sizeof *registers);
}

static bool set_registers(struct hijack *hijack, struct user_regs_struct registers)
{
    return transfer(hijack, PTRACE_SETREGSET, NT_PRSTATUS, &registers, sizeof registers);
}

static enum stop await_stop(struct hijack *hijack, int flags, long *signal)
{
    int status;
    pid_t stopped = waitpid(hijack->tid, &status, __WALL | flags);
    *signal = 0;
    if (stopped == 0)
        return STOP_NONE;
    hijack->is_lost |= stopped < 0 || !WIFSTOPPED(status);
    if (hijack->is_lost)
        return STOP_LOST;
    if (status >> 16 == PTRACE_EVENT_STOP)
        return STOP_INTERRUPTED;
    if (WSTOPSIG(status) == SYSTEM_CALL_STOP)
        return STOP_AT_SYSTEM_CALL;
    *signal = WSTOPSIG(status);
    return STOP_BY_SIGNAL;
}

// Stops the thread where the kernel decides about signals, and about restarting a system call.
static bool interrupt(struct hijack *hijack, bool is_stopped)
{
    enum stop stop = is_stopped ? STOP_AT_SYSTEM_CALL : STOP_NONE;
    // Any other stop uses up the request.
    for (long signal = 0; stop != STOP_INTERRUPTED && stop != STOP_LOST;
         stop = await_stop(hijack, 0, &signal)) {
        ptrace(PTRACE_INTERRUPT, hijack->tid, 0, 0);
        if (stop != STOP_NONE)
            ptrace(PTRACE_CONT, hijack->tid, 0, signal);
    }
    return stop == STOP_INTERRUPTED;
}

static bool step(struct hijack *hijack, struct user_regs_struct *registers)
{
    enum stop stop = STOP_NONE;
    for (long signal = 0; stop != STOP_AT_SYSTEM_CALL && stop != STOP_LOST;
         stop = await_stop(hijack, 0, &signal))
        ptrace(PTRACE_SYSCALL, hijack->tid, 0, signal);
    return stop == STOP_AT_SYSTEM_CALL && get_registers(hijack, registers);
}

static bool take_stock(struct hijack *hijack)
{
    if (!get_registers(hijack, &hijack->home))
        return false;
    if (interruption_undo(&hijack->interruption, &hijack->home))
        set_registers(hijack, hijack->home);
    hijack->standing = registers_standing(&hijack->home);
    return !hijack->is_lost;
}

bool hijack_stop(struct hijack *hijack, const struct remote *remote, const struct glibc *glibc,
                 pid_t tid, struct interruption interruption)
{
    *hijack = (struct hijack){
        .remote = remote, .glibc = glibc, .tid = tid, .interruption = interruption, .stand_in = -1};
    if (ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD) != 0)
        return false;
    if (interrupt(hijack, false) && take_stock(hijack))
        return true;
    errno = ESRCH;
    return false;
}

static uint64_t top_frame(const struct hijack *hijack)
{
    return hijack->ways.items[hijack->ways.count - 1].frame;
}

static struct user_regs_struct registers_for(const struct hijack *hijack, struct remote_call call)
{
    return registers_of_call(&hijack->home, call, hijack->glibc->system_call, top_frame(hijack));
}

// About to return through the top frame, but held.
static struct user_regs_struct parked(const struct hijack *hijack, long number)
{
    return registers_of_return(&hijack->home, hijack->glibc->sigreturn, top_frame(hijack), number);
}

// The sigreturn itself must not run, since it makes the kernel forget how much is left of an
// interrupted sleep. A harmless call takes its place, which seccomp filters allow.
static long run_until_return(struct hijack *hijack)
{
    struct user_regs_struct registers;
    long result = -ESRCH;
    while (step(hijack, &registers)) {
        struct standing now = registers_standing(&registers);
        if (now.number == SYS_rt_sigreturn && now.sp == top_frame(hijack) + sizeof(uint64_t))
            return set_registers(hijack, parked(hijack, SYS_getpid)) && step(hijack, &registers)
                       ? result
                       : -ESRCH;
        result = registers_result(&registers);
        if (now.number == SYS_openat && hijack->stand_in >= 0 &&
            (result == -ENOENT || result == -EACCES)) {
            registers_set_result(&registers, hijack->stand_in);
            set_registers(hijack, registers);
            hijack->stand_in = -1;
        }
    }
    return -ESRCH;
}

long hijack_system_call(struct hijack *hijack, struct remote_call call)
{
    return set_registers(hijack, registers_for(hijack, call)) ? run_until_return(hijack) : -ESRCH;
}

bool hijack_call(struct hijack *hijack, struct remote_call call)
{
    hijack_system_call(hijack, call);
    return !hijack->is_lost;
}

static bool push(struct hijack *hijack, uint64_t frame, struct remote_call call)
{
    if (frame)
        *ARRAY_ADD(&hijack->ways) = (struct way_back){frame, call};
    return frame && set_registers(hijack, parked(hijack, -1));
}

static bool defer_below(struct hijack *hijack, uint64_t top, struct remote_call call)
{
    struct signal_frame frame = {.registers = registers_for(hijack, call), .mask = hijack->mask};
    return push(hijack, signal_frame_write(hijack->remote, top, hijack->glibc->sigreturn, &frame),
                call);
}

bool hijack_defer(struct hijack *hijack, struct remote_call call)
{
    return defer_below(hijack, top_frame(hijack), call);
}

static bool save_home(struct hijack *hijack, uint64_t stack_floor)
{
    struct iovec vectors = {hijack->vectors, sizeof hijack->vectors};
    if (ptrace(PTRACE_GETREGSET, hijack->tid, NT_X86_XSTATE, &vectors) != 0 ||
        ptrace(PTRACE_GETSIGMASK, hijack->tid, sizeof hijack->home_mask, &hijack->home_mask) != 0)
        return false;
    hijack->vector_bytes = vectors.iov_len;
    struct signal_frame frame = {interruption_start_anew(hijack->remote, &hijack->home),
                                 hijack->home_mask, hijack->vectors};
    uint64_t top = hijack->standing.sp - RED_ZONE_BYTES;
    uint64_t room = signal_frame_size(&frame) + signal_frame_size(&(struct signal_frame){0});
    return top >= stack_floor + room &&
           push(hijack, signal_frame_write(hijack->remote, top, hijack->glibc->sigreturn, &frame),
                (struct remote_call){0});
}

uint64_t hijack_depart(struct hijack *hijack, uint64_t stack_floor, uint64_t blocked_signals)
{
    hijack->is_away = save_home(hijack, stack_floor);
    hijack->mask = hijack->home_mask | blocked_signals;
    if (!hijack->is_away ||
        ptrace(PTRACE_SETSIGMASK, hijack->tid, sizeof hijack->mask, &hijack->mask) != 0)
        return 0;
    struct remote_call map = {.number = SYS_mmap,
                              .arguments = {0, SCRATCH_BYTES, PROT_READ | PROT_WRITE,
                                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, UINT64_MAX}};
    long scratch = hijack_system_call(hijack, map);
    uint64_t data = (uint64_t)scratch + SCRATCH_BYTES - PAGE_BYTES;
    // The second does nothing but change stacks.
    bool has_moved =
        scratch > 0 &&
        hijack_defer(hijack,
                     (struct remote_call){.number = SYS_munmap,
                                          .arguments = {(uint64_t)scratch, SCRATCH_BYTES}}) &&
        defer_below(hijack, data, (struct remote_call){.number = SYS_getpid});
    return has_moved ? data : 0;
}

static bool await_answer(struct hijack *hijack, int socket)
{
    enum stop stop = STOP_INTERRUPTED;
    for (long signal = 0; stop != STOP_LOST; stop = await_stop(hijack, WNOHANG, &signal)) {
        if (stop != STOP_NONE)
            ptrace(PTRACE_CONT, hijack->tid, 0, signal);
        if (poll(&(struct pollfd){socket, POLLIN, 0}, 1, ANSWER_POLL_MS) > 0)
            return interrupt(hijack, false);
    }
    return false;
}

bool hijack_call_until_answer(struct hijack *hijack, struct remote_call call, int socket)
{
    struct user_regs_struct registers;
    if (!set_registers(hijack, registers_for(hijack, call)) || !await_answer(hijack, socket) ||
        !get_registers(hijack, &registers))
        return false;
    shutdown(socket, SHUT_WR);
    // If holdup was held up for long, the thread has found its own way back.
    if (top_frame(hijack) - registers_standing(&registers).sp >= SCRATCH_BYTES / 2) {
        hijack->is_away = false;
        return take_stock(hijack);
    }
    run_until_return(hijack);
    return !hijack->is_lost;
}

static void go_home(struct hijack *hijack)
{
    while (hijack->ways.count > 1 && !hijack->is_lost)
        hijack_call(hijack, hijack->ways.items[--hijack->ways.count].call);
    // The registers come last: until then, the thread would still return through its frame.
    if (!hijack->is_lost && interrupt(hijack, true) &&
        transfer(hijack, PTRACE_SETREGSET, NT_X86_XSTATE, hijack->vectors, hijack->vector_bytes) &&
        ptrace(PTRACE_SETSIGMASK, hijack->tid, sizeof hijack->home_mask, &hijack->home_mask) == 0)
        set_registers(hijack, hijack->home);
}

void hijack_release(struct hijack *hijack)
{
    if (hijack->is_away)
        go_home(hijack);
    // A thread that has been killed meanwhile stays a zombie until its tracer has waited for it.
    if (ptrace(PTRACE_DETACH, hijack->tid, 0, 0) != 0)
        waitpid(hijack->tid, NULL, __WALL);
    ARRAY_FREE(&hijack->ways);
}
#endif
