// Workers take requests from a pipe, and handle them in ways that no hook sees. Waiting for the
// next request is idleness, and so is a brief pause within one.
// Expect: -- file => stall append_record lock
// Expect: -- backend => stall ask_backend
// Expect: -- backoff => stall back_off sleeping
// Expect: -- brief => none
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define VISIBLE __attribute__((noinline))
#define NO_TAIL_CALL __asm__ volatile("")

enum { WORKERS = 3, ROUNDS = 3 };

static const char *mode;
static int requests[2], silent[2];

VISIBLE static void append_record(void)
{
    int file = open("records", O_CREAT | O_WRONLY, 0600);
    flock(file, LOCK_EX);
    usleep(60000);
    close(file);
    NO_TAIL_CALL;
}

VISIBLE static void ask_backend(void)
{
    poll(&(struct pollfd){silent[0], POLLIN, 0}, 1, 200);
    NO_TAIL_CALL;
}

VISIBLE static void back_off(unsigned microseconds)
{
    usleep(microseconds);
    NO_TAIL_CALL;
}

VISIBLE static void handle(void)
{
    if (strcmp(mode, "file") == 0)
        append_record();
    else if (strcmp(mode, "backend") == 0)
        ask_backend();
    else
        back_off(strcmp(mode, "backoff") == 0 ? 200000 : 10000);
    NO_TAIL_CALL;
}

static void *serve(void *unused)
{
    for (char request; read(requests[0], &request, 1) == 1;)
        handle();
    return unused;
}

int main(int count, char **words)
{
    pthread_t threads[WORKERS];
    mode = words[count - 1];
    if (pipe(requests) != 0 || pipe(silent) != 0)
        return 1;
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&threads[i], NULL, serve, NULL);
    for (int round = 0; round < ROUNDS; round++)
        if (usleep(round ? 350000 : 100000) != 0 || write(requests[1], "abc", WORKERS) != WORKERS)
            return 1;
    usleep(350000);
    close(requests[1]);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
