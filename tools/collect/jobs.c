#include "tools/collect/jobs.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/shared/base/memory.h"
#include "tools/collect/descriptors.h"
#include "tools/text/message.h"
#include "tools/trace/quitting.h"

enum { MANY_JOBS = 6 };

struct running_job {
    struct jobs *jobs;
    struct job job;
    pid_t pid;
    struct poller_source pipe; // Carries the message, and then ends with the fork.
    LIST_ENTRY(running_job) link;
};

static void forget(struct running_job *running)
{
    poller_close(running->jobs->poller, &running->pipe);
    LIST_REMOVE(running, link);
    running->jobs->count--;
    if (running->job.done)
        running->job.done(running->job.context);
    free(running);
}

static bool pass_message_on(struct running_job *running)
{
    char message[PIPE_BUF];
    ssize_t length = read(running->pipe.descriptor, message, sizeof message);
    if (length > 0)
        message_print("%.*s", (int)length, message);
    return length > 0;
}

static void reap(struct running_job *running)
{
    waitpid(running->pid, NULL, 0);
    forget(running);
}

static void handle_pipe(void *running)
{
    if (!pass_message_on(running))
        reap(running);
}

static _Noreturn void run_in_fork(struct jobs *jobs, const struct job *job, int pipe)
{
    int kept[] = {job->kept[0], job->kept[1], pipe};
    descriptors_keep_only(kept, COUNT_OF(kept));
    embedder_after_fork(jobs->embedder);
    const char *message = job->run(job->context);
    _exit(message && write(pipe, message, LESSER(strlen(message), PIPE_BUF)) < 0);
}

bool jobs_start(struct jobs *jobs, const struct job *job)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    pid_t pid = fork();
    if (pid == 0)
        run_in_fork(jobs, job, ends[1]);
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return false;
    }
    struct running_job *running = memory_zeroed(1, sizeof *running);
    *running = (struct running_job){
        .jobs = jobs, .job = *job, .pid = pid, .pipe = {ends[0], handle_pipe, running}};
    LIST_INSERT_HEAD(&jobs->running, running, link);
    jobs->count++;
    poller_add(jobs->poller, &running->pipe);
    return true;
}

bool jobs_are_many(const struct jobs *jobs)
{
    return jobs->count >= MANY_JOBS;
}

// A job may be writing to a reader that has stopped, and gives that up as the collector would.
static void await_message(const struct running_job *running)
{
    struct pollfd pipe = {.fd = running->pipe.descriptor, .events = POLLIN};
    while (poll(&pipe, 1, QUIT_CHECK_MS) == 0)
        if (quit_is_pending())
            kill(running->pid, SIGTERM);
}

void jobs_finish(struct jobs *jobs)
{
    for (struct running_job *each = LIST_FIRST(&jobs->running), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        if (!each->job.awaited) {
            forget(each);
            continue;
        }
        do
            await_message(each);
        while (pass_message_on(each));
        reap(each);
    }
}
