// A loop writes a record for each request. Each write is brief, but with a slow device at the other
// end they leave the loop no time for anything else.
// Expect: -- slow => stall append_record write
// Expect: -- quick => none
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define FRAME __attribute__((noipa)) static
#define NO_TAIL_CALL __asm__ volatile("")

enum { BURSTS = 5, BURST = 8, RECORD_BYTES = 1 << 16 };

static int requests[2], device[2];
static bool is_slow;

FRAME void append_record(void)
{
    static const char record[RECORD_BYTES];
    if (write(device[1], record, sizeof record) < 0)
        _exit(1);
}

FRAME void handle(void)
{
    append_record();
    NO_TAIL_CALL;
}

static void *serve(void *unused)
{
    for (char request; read(requests[0], &request, 1) == 1;)
        handle();
    return unused;
}

static void *consume(void *unused)
{
    static char record[RECORD_BYTES];
    while (read(device[0], record, sizeof record) > 0)
        usleep(is_slow ? 20000 : 0);
    return unused;
}

int main(int count, char **words)
{
    pthread_t thread;
    is_slow = strcmp(words[count - 1], "slow") == 0;
    if (pipe(requests) != 0 || pipe(device) != 0)
        return 1;
    pthread_create(&thread, NULL, serve, NULL);
    pthread_create(&thread, NULL, consume, NULL);
    for (int burst = 0; burst < BURSTS; burst++)
        if (usleep(20000) != 0 || write(requests[1], "12345678", BURST) != BURST ||
            usleep(160000) != 0)
            return 1;
    return 0;
}
