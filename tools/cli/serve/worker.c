#include "tools/cli/serve/worker.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/collect/clock.h"

enum { WORKER_NICENESS = 10 };

// Where memory or processors are short, an answer is worth less than the program.
static void give_way(void)
{
    setpriority(PRIO_PROCESS, 0, GREATER(getpriority(PRIO_PROCESS, 0), WORKER_NICENESS));
    int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    dprintf(score, "1000");
    close(score);
}

static bool write_answer(struct answer answer, const struct served_page *page,
                         struct answering *answering, int before)
{
    struct readings earlier = {0};
    if (before >= 0 && !readings_load(&earlier, before))
        return false;
    answering->out = fdopen(answer.body, "w");
    if (!answering->out)
        return false;
    // Over months the two clocks drift apart.
    struct recording_info *info = &answering->analysis->model->info;
    info->start_realtime_ns =
        kernel_clock_ns(CLOCK_REALTIME) - (clock_now() - info->start_monotonic_ns);
    answering->before = before >= 0 ? &earlier : NULL;
    served_page_write(page, answering);
    answering->before = NULL;
    bool has_failed = ferror(answering->out);
    return fclose(answering->out) == 0 && !has_failed &&
           readings_save(&answering->now, answer.readings);
}

bool worker_start(struct worker *worker, const struct served_page *page, struct answering answering,
                  int before)
{
    int ends[2] = {-1, -1};
    struct answer answer = {memfd_create("answer", MFD_CLOEXEC),
                            memfd_create("readings", MFD_CLOEXEC)};
    bool is_ready = answer.body >= 0 && answer.readings >= 0 && pipe2(ends, O_CLOEXEC) == 0;
    pid_t pid = is_ready ? fork() : -1;
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        give_way();
        _exit(!write_answer(answer, page, &answering, before));
    }
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        answer_close(&answer);
        return false;
    }
    *worker = (struct worker){pid, ends[0], answer};
    return true;
}

bool worker_is_done(const struct worker *worker)
{
    return worker->pid && poll(&(struct pollfd){worker->pipe, POLLIN, 0}, 1, 0) > 0;
}

static uint64_t nanoseconds_of(struct timeval time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_usec * 1000;
}

struct answer worker_collect(struct worker *worker, uint64_t *cost_ns)
{
    struct answer answer = worker->answer;
    struct rusage usage = {0};
    int status = -1;
    if (!worker_is_done(worker))
        kill(worker->pid, SIGKILL);
    wait4(worker->pid, &status, 0, &usage);
    close(worker->pipe);
    *worker = (struct worker){0};
    *cost_ns = nanoseconds_of(usage.ru_utime) + nanoseconds_of(usage.ru_stime);
    if (status != 0)
        answer_close(&answer);
    return answer;
}

void answer_close(struct answer *answer)
{
    if (answer->body >= 0)
        close(answer->body);
    if (answer->readings >= 0)
        close(answer->readings);
    *answer = NO_ANSWER;
}
