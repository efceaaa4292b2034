// Samples every thread from outside: those that run through perf events, and all through /proc.
//
// A look reads the kernel's times for a thread, and only if they have changed its state and stack.
// So a thread that sleeps on costs no events, and in time it is looked at less often.
#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/shared/base/memory.h"
#include "tools/collect/sampling/perf.h"
#include "tools/collect/sampling/python.h"
#include "tools/collect/sampling/sockets.h"
#include "tools/collect/sampling/unhooked_wait.h"

#define DORMANT_AFTER (250 * MILLISECOND)
#define PROCESS_TIME_INTERVAL (50 * MILLISECOND)
#define LONGEST_PAUSE (20 * MILLISECOND)
#define TIME_PER_DORMANT_LOOK (MILLISECOND * 3 / 4)
// The first perf event on a machine takes some 15 ms to open, which a brief program is spared.
#define PERF_DELAY (5 * MILLISECOND)
// Looks take at most one part in this many of a CPU, once they have used up the credit.
#define REST_FACTOR 100
#define CREDIT (200 * MILLISECOND)

// A thread that has run for this many periods without a sample has inherited no events.
enum { PERIODS_UNTIL_FOLLOWED = 12 };

TAILQ_HEAD(thread_queue, sampled_thread);

struct sampled_thread {
    struct sampled_process *process;
    struct task task;
    pid_t tid, own_tid; // In the collector's namespace, and in its own.
    pid_t root;
    struct task_times times;
    struct python_thread python;
    uint64_t last_look, last_change;
    uint64_t unsampled_ns;
    bool is_asleep, is_new, is_followed;
    struct unhooked_wait wait;
    struct thread_queue *queue; // NULL once it has ended.
    TAILQ_ENTRY(sampled_thread) link;
};

struct sampled_process {
    struct sampler *sampler;
    const struct watched *watched;
    struct space space;
    struct map threads; // By entry.
    int directory;      // Its links count the threads.
    uint64_t counted_at;
    bool has_run;              // Since then.
    uint64_t cpu_ns, timed_at; // With the threads that have ended.
};

struct sampler {
    const struct collect_setting *setting;
    uint64_t period;
    struct perf *perf; // NULL where perf events are refused.
    int perf_error;
    uint64_t perf_due; // 0 until there is a process, and UINT64_MAX once it has been tried.
    bool sleeps_are_hidden;
    struct binaries binaries;
    struct socket_sides sides;
    struct map processes, threads; // By pid and by tid.
    struct thread_queue active, dormant;
    ARRAY(pid_t) have_run;
    uint64_t last_round, rests_until, usual_cost;
    uint64_t queued_ns; // Of all threads lately; a quarter fades with each round.
    struct backtrace backtrace;
    struct interpreted_stack sleeping_python;
};

static void emit(const struct sampled_process *process, pid_t own_tid, uint64_t time,
                 struct event event)
{
    event.process = process->watched->model->id;
    event.thread = (uint32_t)own_tid;
    drain_schedule(process->sampler->setting->drain, time, &event);
}

static void tell_of_reach(const struct sampler *sampler)
{
    cpu_set_t cpus = {0};
    sched_getaffinity(0, sizeof cpus, &cpus);
    unsigned lacks =
        (sampler->perf_error ? SAMPLING_LACKS_RUNNING : 0) |
        (sampler->perf && perf_sees_kernel(sampler->perf) ? 0 : SAMPLING_LACKS_KERNEL) |
        (sampler->sleeps_are_hidden ? SAMPLING_LACKS_SLEEPING : 0);
    drain_schedule(sampler->setting->drain, clock_now(),
                   &(struct event){.type = EVENT_SAMPLING,
                                   .detail = (uint8_t)lacks,
                                   .sampling = {sampler->period, (uint64_t)sampler->perf_error,
                                                (uint64_t)CPU_COUNT(&cpus),
                                                sampler->setting->options->counters}});
}

static void follow(struct sampled_thread *thread)
{
    struct sampler *sampler = thread->process->sampler;
    if (!sampler->perf || thread->is_followed || thread->root)
        return;
    thread->is_followed = true;
    if (perf_follow(sampler->perf, thread->tid) || errno == ESRCH || sampler->perf_error)
        return;
    sampler->perf_error = errno;
    tell_of_reach(sampler);
}

static void enqueue(struct sampled_thread *thread, struct thread_queue *queue)
{
    if (thread->queue)
        TAILQ_REMOVE(thread->queue, thread, link);
    thread->queue = queue;
    if (queue)
        TAILQ_INSERT_TAIL(queue, thread, link);
}

static void free_thread(struct sampled_thread *thread)
{
    struct sampler *sampler = thread->process->sampler;
    if (map_get_pointer(&sampler->threads, (uint64_t)thread->tid) == thread)
        map_remove(&sampler->threads, (uint64_t)thread->tid);
    enqueue(thread, NULL);
    task_close(&thread->task);
    ARRAY_FREE(&thread->python.running.frames);
    free(thread);
}

static void note_activity(struct sampled_process *process)
{
    if (!process->has_run)
        *ARRAY_ADD(&process->sampler->have_run) = (pid_t)process->watched->model->pid;
    process->has_run = true;
}

// One that has ended but is still listed stays known, so that it is not taken for a new one.
static void end_thread(struct sampled_thread *thread, uint64_t now, bool is_listed)
{
    struct sampled_process *process = thread->process;
    unhooked_wait_end(&thread->wait, &process->space, now);
    if (!thread->is_new)
        emit(process, thread->own_tid, now,
             (struct event){.type = EVENT_THREAD_GONE, .thread_gone = {now - thread->last_look}});
    note_activity(process);
    enqueue(thread, NULL);
    if (is_listed && thread->task.entry == process->watched->entry)
        return;
    map_remove(&process->threads, (uint64_t)thread->task.entry);
    free_thread(thread);
}

// False if the thread moved meanwhile, so that what was read may be a mix of two stacks. Else it
// may only just have fallen asleep, so the times are brought up to date.
static bool describe_sleep(struct sampled_thread *thread, const struct task_sleep *sleep,
                           struct event *event, struct task_times *times, uint64_t *now)
{
    struct space *space = &thread->process->space;
    struct backtrace *backtrace = &thread->process->sampler->backtrace;
    struct task_times after;
    space->reader = thread->tid;
    unwind(space, &sleep->thread, backtrace);
    struct interpreted_stack *python = &thread->process->sampler->sleeping_python;
    python_find_thread(space, backtrace, &thread->python);
    python_read_stack(space, &thread->python, python);
    uint64_t time = clock_now();
    if (!task_read_times(&thread->task, &after) || after.slices != times->slices)
        return false;
    *times = after;
    *now = time;
    const struct code *code = space_find(space, sleep->thread.registers.pc);
    if (code && code->binary && code->binary->is_holdup)
        event->detail = SLEEP_RECORDER;
    event->thread_asleep.stack = backtrace_stack(backtrace, python, space);
    event->thread_asleep.call = drain_name(space->watched->setting->drain, text_of(sleep->call));
    event->thread_asleep.object = sleep->object;
    event->detail |= socket_side_of(&thread->process->sampler->sides, space, sleep,
                                    (uint32_t)event->thread_asleep.stack);
    return true;
}

static void report_change(struct sampled_thread *thread, struct task_times times, uint64_t now)
{
    struct sampler *sampler = thread->process->sampler;
    struct task_sleep sleep;
    enum task_state state = task_read_state(&thread->task, &sleep);
    struct event asleep = {.type = EVENT_THREAD_ASLEEP, .detail = sleep.kind};
    thread->is_asleep =
        state == TASK_HIDDEN ||
        (state == TASK_ASLEEP && describe_sleep(thread, &sleep, &asleep, &times, &now));
    struct event ran = {
        .type = EVENT_THREAD_RAN,
        .detail = (thread->is_new ? RAN_FIRST : 0) | (thread->is_asleep ? RAN_UNTIL_SLEEP : 0),
        .thread_ran = {times.cpu_ns - thread->times.cpu_ns,
                       times.run_queue_ns - thread->times.run_queue_ns, now - thread->last_look}};
    thread->times = times;
    sampler->queued_ns += ran.thread_ran.run_queue_ns;
    thread->unsampled_ns += ran.thread_ran.cpu_ns;
    if (sampler->perf && thread->unsampled_ns > PERIODS_UNTIL_FOLLOWED * sampler->period)
        follow(thread);
    if (state == TASK_AWAKE) {
        thread->process->space.reader = thread->tid;
        python_read_stack(&thread->process->space, &thread->python, &thread->python.running);
    }
    emit(thread->process, thread->own_tid, now, ran);
    unhooked_wait_end(&thread->wait, &thread->process->space, now);
    if (thread->is_asleep) {
        emit(thread->process, thread->own_tid, now, asleep);
        unhooked_wait_begin(&thread->wait, &thread->process->space, &asleep,
                            (uint32_t)thread->own_tid, now);
    }
    if (state == TASK_HIDDEN && !sampler->sleeps_are_hidden) {
        sampler->sleeps_are_hidden = true;
        tell_of_reach(sampler);
    }
    thread->is_new = false;
    thread->last_look = thread->last_change = now;
    note_activity(thread->process);
    enqueue(thread, &sampler->active);
    if (state == TASK_ENDED)
        end_thread(thread, now, true);
}

static bool has_thread(const struct space *space, uint32_t own_tid)
{
    const struct sampled_process *process = space->watched->states[SOURCE_threads];
    MAP_FOR_EACH (entry, &process->threads) {
        const struct sampled_thread *thread = (const void *)(uintptr_t)entry->value;
        if (thread->own_tid == (pid_t)own_tid && thread->queue)
            return true;
    }
    return false;
}

static void look_at(struct sampled_thread *thread)
{
    struct sampler *sampler = thread->process->sampler;
    struct task_times times;
    bool lives = task_read_times(&thread->task, &times);
    uint64_t now = clock_now();
    if (!lives || times.cpu_ns < thread->times.cpu_ns) {
        end_thread(thread, now, false);
    } else if (thread->is_new || memcmp(&times, &thread->times, sizeof times) != 0) {
        report_change(thread, times, now);
    } else {
        thread->last_look = now;
        thread->process->space.reader = thread->tid;
        unhooked_wait_follow(&thread->wait, &thread->process->space, &thread->task, has_thread,
                             now);
        bool is_dormant = thread->is_asleep && now > thread->last_change + DORMANT_AFTER;
        enqueue(thread, is_dormant ? &sampler->dormant : &sampler->active);
    }
}

static void add_thread(void *context, pid_t entry)
{
    struct sampled_process *process = context;
    struct procfs_status status = {.pid = entry, .own_pid = entry};
    if (map_get(&process->threads, (uint64_t)entry) ||
        (process->watched->nested && !procfs_status(entry, &status)))
        return;
    struct sampled_thread *thread = memory_zeroed(1, sizeof *thread);
    *thread = (struct sampled_thread){.process = process,
                                      .task = task_of(entry),
                                      .tid = status.pid,
                                      .own_tid = status.own_pid,
                                      .python.own_tid = status.own_pid,
                                      .is_new = true};
    map_put_pointer(&process->threads, (uint64_t)entry, thread);
    map_put_pointer(&process->sampler->threads, (uint64_t)thread->tid, thread);
    enqueue(thread, &process->sampler->active);
    // What a thread did before the recording, or before an exec, does not count.
    if (!process->counted_at)
        task_read_times(&thread->task, &thread->times);
    uint64_t now = clock_now(), unseen_since = process->sampler->last_round;
    thread->last_look = process->counted_at ? now - (now - unseen_since) / 2 : now;
    if (process->counted_at)
        look_at(thread);
}

// Tells how much the threads that were too brief to be seen have run.
static void time_process(struct sampled_process *process, uint64_t now)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid((pid_t)process->watched->model->pid, &clock) != 0 ||
        clock_gettime(clock, &used) != 0)
        return;
    uint64_t cpu_ns = timespec_nanoseconds(used);
    if (process->timed_at && cpu_ns > process->cpu_ns)
        emit(process, 0, now,
             (struct event){.type = EVENT_THREAD_RAN,
                            .thread_ran.cpu_ns = cpu_ns - process->cpu_ns});
    process->cpu_ns = cpu_ns;
    process->timed_at = now;
}

static void find_new_threads(struct sampled_process *process, uint64_t now)
{
    if (now >= process->timed_at + PROCESS_TIME_INTERVAL)
        time_process(process, now);
    struct stat status;
    if (fstat(process->directory, &status) != 0 || status.st_nlink - 2 != process->threads.count)
        procfs_list(process->watched->entry, add_thread, process);
    process->counted_at = now;
}

static void take_sample(void *context, const struct perf_sample *sample)
{
    struct sampler *sampler = context;
    struct sampled_process *process = map_get_pointer(&sampler->processes, (uint64_t)sample->pid);
    if (!process || sample->time < process->watched->start)
        return;
    struct sampled_thread *thread = map_get_pointer(&sampler->threads, (uint64_t)sample->tid);
    note_activity(process);
    if (thread && !thread->root)
        thread->root = sample->root;
    if (thread ? thread->root != sample->root : process->watched->nested)
        return;
    if (thread && thread->queue == &sampler->dormant)
        enqueue(thread, &sampler->active);
    unwind(&process->space, &sample->thread, &sampler->backtrace);
    const struct interpreted_stack *python = NULL;
    if (thread) {
        process->space.reader = thread->tid;
        python_find_thread(&process->space, &sampler->backtrace, &thread->python);
        python = python_stack_near(&thread->python, sample->time);
    }
    uint32_t stack = backtrace_stack(&sampler->backtrace, python, &process->space);
    emit(process, thread ? thread->own_tid : sample->tid, sample->time,
         (struct event){.type = EVENT_THREAD_SAMPLE,
                        .detail = sample->counter,
                        .thread_sample = {stack, sample->weight}});
}

static void take_samples(struct sampler *sampler)
{
    uint64_t lost = sampler->perf ? perf_read(sampler->perf, take_sample, sampler) : 0;
    if (lost)
        drain_schedule(sampler->setting->drain, clock_now(),
                       &(struct event){.type = EVENT_SAMPLES_LOST, .samples_lost = {lost}});
}

// A look puts its thread last in a queue.
static void look_at_queue(struct thread_queue *queue, uint64_t most)
{
    const struct sampled_thread *last = TAILQ_LAST(queue, thread_queue);
    for (bool is_done = !last; !is_done && most > 0; most--) {
        is_done = TAILQ_FIRST(queue) == last;
        look_at(TAILQ_FIRST(queue));
    }
}

static void take_round(struct sampler *sampler, uint64_t now)
{
    uint64_t before = processor_time();
    sampler->queued_ns -= sampler->queued_ns / 4;
    look_at_queue(&sampler->active, UINT64_MAX);
    look_at_queue(&sampler->dormant, (now - sampler->last_round) / TIME_PER_DORMANT_LOOK + 1);
    // Only a thread that runs can start another.
    for (size_t i = 0; i < sampler->have_run.count; i++) {
        struct sampled_process *process =
            map_get_pointer(&sampler->processes, (uint64_t)sampler->have_run.items[i]);
        if (process && process->has_run) {
            find_new_threads(process, now);
            process->has_run = false;
        }
    }
    sampler->have_run.count = 0;
    sampler->last_round = now;
    // One costly round, such as the first, must not leave the threads unwatched for seconds.
    uint64_t cost = processor_time() - before;
    uint64_t rest = LESSER(cost * REST_FACTOR, 2 * sampler->usual_cost * REST_FACTOR);
    sampler->usual_cost = (sampler->usual_cost * 3 + cost) / 4;
    sampler->rests_until = GREATER(sampler->rests_until, now) + rest;
}

// Threads and processes that start later inherit the events.
static void start_perf(struct sampler *sampler)
{
    sampler->perf_due = UINT64_MAX;
    sampler->perf = perf_create(sampler->period, sampler->setting->options->counters);
    sampler->perf_error = sampler->perf ? 0 : errno;
    tell_of_reach(sampler);
    MAP_FOR_EACH (entry, &sampler->processes)
        find_new_threads((void *)(uintptr_t)entry->value, clock_now());
    MAP_FOR_EACH (entry, &sampler->threads)
        follow((void *)(uintptr_t)entry->value);
}

static uint64_t poll_all(void *shared, uint64_t now)
{
    struct sampler *sampler = shared;
    if (sampler->perf_due && now >= sampler->perf_due)
        start_perf(sampler);
    take_samples(sampler);
    if (now + CREDIT >= sampler->rests_until)
        take_round(sampler, now);
    // The rings hold a certain number of samples.
    uint64_t longest = LESSER(4 * sampler->period, GREATER(sampler->period, LONGEST_PAUSE));
    uint64_t rest = sampler->rests_until - LESSER(now + CREDIT, sampler->rests_until);
    if (sampler->perf_due != UINT64_MAX)
        return PERF_DELAY;
    // Where threads wait for CPUs, each wake-up of the collector is at their cost.
    uint64_t usual = sampler->period * (sampler->queued_ns > sampler->period / 2 ? 2 : 1);
    return TAILQ_EMPTY(&sampler->active) ? longest : LESSER(GREATER(rest, usual), longest);
}

static void start(void *state, const struct watched *watched)
{
    struct sampler *sampler = watched->sources->shared[SOURCE_threads];
    struct sampled_process *process = state;
    if (!sampler || !watched->entry)
        return;
    *process =
        (struct sampled_process){.sampler = sampler,
                                 .watched = watched,
                                 .space = {.watched = watched, .binaries = &sampler->binaries},
                                 .directory = procfs_open(watched->entry, "task")};
    map_put_pointer(&sampler->processes, watched->model->pid, process);
    procfs_list(watched->entry, add_thread, process);
    process->counted_at = watched->start;
    time_process(process, watched->start);
    // A counter is asked for, and must not miss the start.
    sampler->perf_due = sampler->perf_due ?: clock_now() + PERF_DELAY;
    if (sampler->perf_due != UINT64_MAX && watched->setting->options->counters)
        start_perf(sampler);
}

static void stop(void *state, const struct watched *watched)
{
    struct sampled_process *process = state;
    if (!process->sampler)
        return;
    take_samples(process->sampler);
    ARRAY(struct sampled_thread *) threads = {0};
    MAP_FOR_EACH (entry, &process->threads)
        *ARRAY_ADD(&threads) = (void *)(uintptr_t)entry->value;
    ARRAY_FOR_EACH (thread, &threads)
        if ((*thread)->queue)
            look_at(*thread);
    ARRAY_FREE(&threads);
    MAP_FOR_EACH (entry, &process->threads)
        free_thread((void *)(uintptr_t)entry->value);
    map_free(&process->threads);
    if (map_get_pointer(&process->sampler->processes, watched->model->pid) == process)
        map_remove(&process->sampler->processes, watched->model->pid);
    python_free(&process->space);
    space_free(&process->space);
    if (process->directory >= 0)
        close(process->directory);
}

static void *open_sampler(const struct collect_setting *setting)
{
    const struct collect_options *options = setting->options;
    if (!(options->drain.recorded & RECORD_THREADS))
        return NULL;
    struct sampler *sampler = memory_zeroed(1, sizeof *sampler);
    sampler->setting = setting;
    sampler->period = SECOND / options->sample_hz;
    sampler->last_round = clock_now();
    TAILQ_INIT(&sampler->active);
    TAILQ_INIT(&sampler->dormant);
    tell_of_reach(sampler);
    return sampler;
}

static void close_sampler(void *shared)
{
    struct sampler *sampler = shared;
    perf_destroy(sampler->perf);
    binaries_free(&sampler->binaries);
    socket_sides_free(&sampler->sides);
    map_free(&sampler->processes);
    map_free(&sampler->threads);
    ARRAY_FREE(&sampler->have_run);
    ARRAY_FREE(&sampler->sleeping_python.frames);
    free(sampler);
}

const struct source threads_source = {.state_size = sizeof(struct sampled_process),
                                      .start = start,
                                      .stop = stop,
                                      .open = open_sampler,
                                      .poll_all = poll_all,
                                      .close = close_sampler};
