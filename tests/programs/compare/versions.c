// Two versions of one service. With -DREGRESSED every line and address moves, `parse_request`
// allocates ten times as often, `remember` leaks, and `flush` holds its lock for long.
#include <holdup.h>

#include "tests/programs/locks/scenario.h"

#ifdef REGRESSED
#line 1000
enum { PARSES = 1000, LEAKS = 100, FLUSH_MS = 300 };
#else
enum { PARSES = 100, LEAKS = 0, FLUSH_MS = 0 };
#endif

static void *volatile escape;
static volatile int reader;

STEP void parse_request(void)
{
    HOLDUP_ZONE("parse");
    for (int count = 0; count < PARSES; count++)
        free(escape = malloc(100));
}

STEP void remember(void)
{
    for (int count = 0; count < LEAKS; count++)
        escape = malloc(1000);
}

STEP void render(int times)
{
    for (int count = 0; count < times; count++) {
        free(escape = malloc(300));
        HOLDUP_FRAME_MARK();
    }
}

STEP pthread_mutex_t *open_store(void)
{
    return calloc(1, sizeof(pthread_mutex_t));
}

STEP void *read_store(void *lock)
{
    reader = gettid();
    pthread_mutex_lock(lock);
    pthread_mutex_unlock(lock);
    return NULL;
}

STEP void flush(pthread_mutex_t *lock)
{
    HOLDUP_ZONE("save");
    pthread_mutex_lock(lock);
    if (FLUSH_MS == 0)
        pthread_mutex_unlock(lock);
    pthread_t thread = start(read_store, lock);
    if (FLUSH_MS != 0) {
        await_sleep(&reader);
        pause_ms(FLUSH_MS);
        pthread_mutex_unlock(lock);
    }
    join(thread);
}

// An argument is the number of mebibytes to keep resident for a while.
int main(int argc, char **argv)
{
    parse_request();
    remember();
    holdup_message("second half");
    render(500);
    pthread_mutex_t *lock = open_store();
    flush(lock);
    free(lock);
    if (argc > 1) {
        size_t size = strtoul(argv[1], NULL, 10) << 20;
        memset(escape = malloc(size), 1, size);
        pause_ms(500);
    }
    return 0;
}
