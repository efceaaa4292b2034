// Threads log through one stream whose reader is slow, and so queue on a lock inside the C library.
// Expect: -- shared => hot_lock stdio log_line
// Expect: -- own => not hot_lock long_hold
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { THREADS = 4, LINES = 150 };

static ssize_t write_slowly(void *cookie, const char *bytes, size_t size)
{
    (void)cookie, (void)bytes;
    usleep(1000);
    return (ssize_t)size;
}

static FILE *open_log(void)
{
    FILE *log = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_slowly});
    setvbuf(log, NULL, _IOLBF, BUFSIZ);
    return log;
}

static void *log_lines(void *shared)
{
    FILE *log = shared ?: open_log();
    for (int line = 0; line < LINES; line++) {
        fprintf(log, "line %d\n", line);
        usleep(100);
    }
    return NULL;
}

int main(int count, char **words)
{
    pthread_t threads[THREADS];
    FILE *shared = strcmp(words[count - 1], "shared") == 0 ? open_log() : NULL;
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, log_lines, shared);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
