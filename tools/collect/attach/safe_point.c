#include "tools/collect/attach/safe_point.h"

#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/shared/base/compiler.h"
#include "runtime/shared/base/memory.h"
#include "runtime/shared/base/newer.h"
#include "tools/collect/attach/interruption.h"
#include "tools/collect/process/executable.h"
#include "tools/collect/process/procfs.h"
#include "tools/text/message.h"

#if defined(__x86_64__)
enum { MOST_FRAMES = 512, STUCK_AFTER_US = 100000, FIRST_STACK_GROWTH = 32 << 10 };

// How a sleeping system call takes a stop. One that can be left half done, like write, is not here.
enum rank {
    RANK_RESUMES,     // The kernel goes on with it.
    RANK_IS_REMADE,   // It has to be made again.
    RANK_STARTS_ANEW, // And so does its timeout, if it has one.
    RANK_RUNNING,
    RANK_NEVER,
};

static const struct sleeping_call {
    long number;
    enum rank rank;
    bool is_idle; // No allocator makes it, so even a thread that has just left it is in none.
} sleeping_calls[] = {
    {SYS_futex, RANK_RESUMES, false},
    {SYS_nanosleep, RANK_RESUMES, false},
    {SYS_clock_nanosleep, RANK_RESUMES, false},
    {SYS_restart_syscall, RANK_RESUMES, false},
    {SYS_read, RANK_RESUMES, false},
    {SYS_readv, RANK_RESUMES, false},
    {SYS_poll, RANK_RESUMES, true},
    {SYS_ppoll, RANK_RESUMES, true},
    {SYS_select, RANK_RESUMES, true},
    {SYS_pselect6, RANK_RESUMES, true},
    {SYS_pause, RANK_RESUMES, true},
    {SYS_rt_sigsuspend, RANK_RESUMES, true},
    {SYS_wait4, RANK_RESUMES, true},
    {SYS_waitid, RANK_RESUMES, true},
    {SYS_flock, RANK_RESUMES, true},
    {SYS_fcntl, RANK_RESUMES, true},
    {SYS_msgrcv, RANK_RESUMES, true},
    {SYS_mq_timedreceive, RANK_RESUMES, true},
    {SYS_accept, RANK_STARTS_ANEW, true},
    {SYS_accept4, RANK_STARTS_ANEW, true},
    {SYS_recvfrom, RANK_STARTS_ANEW, true},
    {SYS_recvmsg, RANK_STARTS_ANEW, true},
    {SYS_epoll_wait, RANK_IS_REMADE, true},
    {SYS_epoll_pwait, RANK_IS_REMADE, true},
    {SYS_epoll_pwait2, RANK_STARTS_ANEW, true},
    {SYS_rt_sigtimedwait, RANK_STARTS_ANEW, true},
    {SYS_semop, RANK_IS_REMADE, true},
    {SYS_semtimedop, RANK_STARTS_ANEW, true},
};

// One letter for each frame of a stack, innermost first.
enum { IN_PROGRAM = 'p', IN_C_LIBRARY = 'c', IN_FORBIDDEN = 'x' };

struct safe_point {
    const struct remote *remote;
    const struct glibc *glibc;
    Dwfl *dwfl;
    Dwfl_Module *c_library, *loader, *allocator, *executable, *holdup;
    ARRAY(struct procfs_map) mappings;
    uint64_t first_stack;

    const struct standing *standing;
    char frames[MOST_FRAMES + 1];
    size_t depth;
    uint64_t caller;
};

static const struct sleeping_call *sleeping_call(long number)
{
    for (size_t i = 0; i < COUNT_OF(sleeping_calls); i++)
        if (sleeping_calls[i].number == number)
            return &sleeping_calls[i];
    return NULL;
}

struct listing {
    const struct glibc *glibc;
    pid_t first;
    candidate_list *list;
    pid_t on_private_lock;
};

static enum rank rank_of(pid_t entry, struct task_sleep *sleep)
{
    enum task_state state = task_look(entry, sleep);
    if (state != TASK_ASLEEP)
        return state == TASK_AWAKE ? RANK_RUNNING : RANK_NEVER;
    const struct sleeping_call *call = sleeping_call(sleep->number);
    return call && !interruption_divides(entry, sleep) ? call->rank : RANK_NEVER;
}

static void list_thread(void *context, pid_t entry)
{
    struct listing *listing = context;
    struct task_sleep sleep;
    enum rank rank = rank_of(entry, &sleep);
    const struct registers *registers = &sleep.thread.registers;
    struct standing standing = {.pc = registers->pc,
                                .sp = registers->values[REGISTER_SP],
                                .number = sleep.number,
                                .second_argument = sleep.arguments[1],
                                .was_asleep = true};
    if (remote_symbol_holds(listing->glibc->private_lock_wait, standing.pc))
        listing->on_private_lock = entry;
    // While the first thread is traced, even a signal that is ignored wakes one of the others.
    if (rank != RANK_NEVER)
        *ARRAY_ADD(listing->list) =
            (struct candidate){entry, rank * 2 + (entry == listing->first),
                               rank == RANK_RUNNING ? (struct standing){0} : standing};
}

bool safe_point_may_sleep_in(long number)
{
    return sleeping_call(number);
}

static bool stays_asleep(pid_t entry)
{
    struct buffer before = {0}, after = {0};
    bool is_same = procfs_read(entry, "schedstat", &before);
    for (int i = 0; i < 10 && is_same; i++) {
        usleep(STUCK_AFTER_US / 10);
        is_same = procfs_read(entry, "schedstat", &after) &&
                  strcmp((char *)before.bytes, (char *)after.bytes) == 0;
    }
    buffer_free(&before);
    buffer_free(&after);
    return is_same;
}

static int by_rank(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->rank != b->rank ? (int)a->rank - (int)b->rank : b->entry - a->entry;
}

void safe_point_list(const struct remote *remote, const struct glibc *glibc, candidate_list *list)
{
    struct listing listing = {.glibc = glibc, .first = procfs_entry(remote->pid), .list = list};
    list->count = 0;
    procfs_list(remote->entry, list_thread, &listing);
    // It may be malloc's lock, on which dlopen would then hang as well.
    if (!glibc->entry && listing.on_private_lock && stays_asleep(listing.on_private_lock))
        list->count = 0;
    ARRAY_SORT(list, by_rank);
}

static int open_and_free(char *path)
{
    int file = executable_open(path);
    free(path);
    return file;
}

// The process may have another root, and its files may have been replaced since. Only root gets
// the mapped file itself.
static int find_file(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base,
                     char **file_name, Elf **elf)
{
    const struct safe_point *judge = *context;
    int entry = judge->remote->entry, file = -1;
    ARRAY_FOR_EACH (map, &judge->mappings)
        if (map->start == base)
            file = open_and_free(string_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, entry,
                                               map->start, map->end));
    if (file < 0 && name[0] == '/' && !strstr(name, " (deleted)"))
        file = open_and_free(string_format("/proc/%d/root%s", entry, name));
    return file >= 0 ? file : dwfl_linux_proc_find_elf(module, context, name, base, file_name, elf);
}

static int find_no_debug_file(Dwfl_Module *module, void **context, const char *name,
                              Dwarf_Addr base, const char *file, const char *link,
                              GElf_Word checksum, char **found)
{
    (void)module, (void)context, (void)name, (void)base, (void)file, (void)link, (void)checksum,
        (void)found;
    return -1;
}

static int adopt_module(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base,
                        void *judge)
{
    (void)module, (void)name, (void)base;
    *context = judge;
    return DWARF_CB_OK;
}

static pid_t only_thread(Dwfl *dwfl, void *judge, void **thread)
{
    (void)dwfl;
    bool is_first = !*thread;
    *thread = judge;
    return is_first;
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *context)
{
    const struct safe_point *judge = context;
    (void)dwfl;
    return remote_read(judge->remote, address, word, sizeof *word);
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
    const struct safe_point *judge = context;
    const struct standing *standing = judge->standing;
    if (!standing->thread_pointer) {
        dwfl_thread_state_register_pc(thread, standing->pc);
        return dwfl_thread_state_registers(thread, DWARF_STACK_POINTER, 1, &standing->sp);
    }
    return dwfl_thread_state_registers(thread, 0, DWARF_REGISTERS, standing->dwarf_registers);
}

static bool note_mapping(void *context, const struct procfs_map *map, const char *path)
{
    struct safe_point *judge = context;
    *ARRAY_ADD(&judge->mappings) = *map;
    if (strcmp(path, "[stack]") == 0)
        judge->first_stack = map->start;
    return true;
}

struct safe_point *safe_point_create(const struct remote *remote, const struct glibc *glibc)
{
    static const Dwfl_Callbacks files = {.find_elf = find_file,
                                         .find_debuginfo = find_no_debug_file};
    static const Dwfl_Thread_Callbacks thread = {.next_thread = only_thread,
                                                 .memory_read = read_word,
                                                 .set_initial_registers = set_registers};
    struct safe_point *judge = memory_zeroed(1, sizeof *judge);
    Dwfl *dwfl = dwfl_begin(&files);
    *judge = (struct safe_point){.remote = remote, .glibc = glibc, .dwfl = dwfl};
    procfs_visit_maps(remote->entry, note_mapping, judge);
    dwfl_linux_proc_report(dwfl, remote->entry);
    dwfl_report_end(dwfl, NULL, NULL);
    dwfl_getmodules(dwfl, adopt_module, judge, 0);
    judge->c_library = dwfl_addrmodule(dwfl, glibc->sigreturn);
    judge->loader = dwfl_addrmodule(dwfl, glibc->loader.bias);
    judge->allocator = dwfl_addrmodule(dwfl, glibc->allocator.dynamic);
    judge->executable = dwfl_addrmodule(dwfl, remote_auxiliary(remote, AT_ENTRY));
    judge->holdup = dwfl_addrmodule(dwfl, glibc->entry);
    Dwarf_Addr bias;
    dwfl_attach_state(dwfl, NULL, remote->entry, &thread, judge);
    dwfl_module_eh_cfi(judge->c_library, &bias);
    dwfl_module_eh_cfi(judge->executable, &bias);
    return judge;
}

void safe_point_destroy(struct safe_point *judge)
{
    dwfl_end(judge->dwfl);
    ARRAY_FREE(&judge->mappings);
    free(judge);
}

static char place_of(const struct safe_point *judge, const Dwfl_Module *module)
{
    if (!module || module == judge->executable)
        return IN_PROGRAM;
    if (module == judge->c_library)
        return IN_C_LIBRARY;
    return module == judge->loader || module == judge->allocator ||
                   (module == judge->holdup && !judge->depth)
               ? IN_FORBIDDEN
               : IN_PROGRAM;
}

static int note_frame(Dwfl_Frame *frame, void *context)
{
    struct safe_point *judge = context;
    Dwarf_Addr pc;
    bool was_interrupted;
    if (judge->depth == MOST_FRAMES || !dwfl_frame_pc(frame, &pc, &was_interrupted))
        return DWARF_CB_ABORT;
    if (judge->depth == 1)
        judge->caller = pc;
    char place = place_of(judge, dwfl_addrmodule(judge->dwfl, pc));
    if (judge->depth && was_interrupted)
        place = IN_FORBIDDEN;
    judge->frames[judge->depth++] = place;
    return place == IN_FORBIDDEN ? DWARF_CB_ABORT : DWARF_CB_OK;
}

// A whole stack begins with two frames of the C library, in the first thread after _start. A
// coroutine's does not, and may be too small. Returns how many frames come before those; or -1.
static long frames_above_root(const struct safe_point *judge)
{
    size_t end = judge->depth - (judge->depth && judge->frames[judge->depth - 1] == IN_PROGRAM),
           start = end;
    while (start && judge->frames[start - 1] == IN_C_LIBRARY)
        start--;
    return end - start >= 2 ? (long)start : -1;
}

// For a thread that stands in the C library: whether that is a sleep outside of malloc.
static bool is_resting(const struct safe_point *judge)
{
    const struct standing *standing = judge->standing;
    const struct sleeping_call *call = sleeping_call(standing->number);
    if (!call || call->is_idle)
        return call;
    if (!standing->was_asleep)
        return false;
    bool is_lock = standing->number == SYS_futex &&
                   (standing->second_argument & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET;
    // Nothing tells the frames of an allocator inside the executable from the program's.
    if (judge->allocator == judge->executable)
        return !is_lock && standing->number != SYS_nanosleep &&
               standing->number != SYS_clock_nanosleep;
    return !is_lock || remote_symbol_holds(judge->glibc->mutex_lock, judge->caller) ||
           remote_symbol_holds(judge->glibc->barrier_wait, standing->pc) ||
           remote_symbol_holds(judge->glibc->syscall, standing->pc);
}

// Loading calls malloc, and takes locks that the C library may hold around a callback.
static bool may_load(const struct safe_point *judge, size_t count)
{
    size_t inside = strspn(judge->frames, (char[]){IN_C_LIBRARY, 0});
    if (inside ? !is_resting(judge) : judge->allocator == judge->executable)
        return false;
    return inside >= count || !memchr(judge->frames + inside, IN_C_LIBRARY, count - inside);
}

static uint64_t floor_of_stack(const struct safe_point *judge, uint64_t sp)
{
    ARRAY_FOR_EACH (map, &judge->mappings)
        if (sp >= map->start && sp < map->end)
            return map->start - (map->start == judge->first_stack ? FIRST_STACK_GROWTH : 0);
    return 0;
}

// Returns how many frames lie above the root; -1 if the stack is not whole, or has a forbidden one.
static long walk(struct safe_point *judge, const struct standing *standing)
{
    judge->standing = standing;
    judge->depth = judge->caller = 0;
    bool is_whole = dwfl_getthread_frames(judge->dwfl, 1, note_frame, judge) == 0;
    judge->frames[judge->depth] = '\0';
    return is_whole ? frames_above_root(judge) : -1;
}

bool safe_point_holds(struct safe_point *judge, const struct standing *standing,
                      uint64_t *stack_floor)
{
    long count = walk(judge, standing);
    *stack_floor = floor_of_stack(judge, standing->sp);
    return count >= 0 && *stack_floor && (judge->glibc->entry || may_load(judge, (size_t)count));
}

// For want of the frame pointer, the walk may end early.
bool safe_point_rules_out(struct safe_point *judge, const struct candidate *candidate)
{
    if (!candidate->sleep.pc)
        return false;
    walk(judge, &candidate->sleep);
    return strchr(judge->frames, IN_FORBIDDEN) ||
           (!judge->glibc->entry && judge->frames[0] == IN_C_LIBRARY && !is_resting(judge));
}
#endif
