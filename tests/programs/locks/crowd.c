// Readers (the first argument) arrive one by one behind a writer, and all go on when it leaves.
// That is repeated as often as the second argument says.
#include "tests/programs/locks/scenario.h"

static pthread_rwlock_t crowded = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t round_begins, round_ends;
static int rounds, arrived;

STEP void *read_table(void *unused)
{
    for (int round = 0; round < rounds; round++) {
        pthread_barrier_wait(&round_begins);
        __atomic_add_fetch(&arrived, 1, __ATOMIC_RELAXED);
        pthread_rwlock_rdlock(&crowded);
        pause_ms(20);
        pthread_rwlock_unlock(&crowded);
        pthread_barrier_wait(&round_ends);
    }
    return unused;
}

int main(int count, char **arguments)
{
    int readers = count == 3 ? atoi(arguments[1]) : 0;
    rounds = count == 3 ? atoi(arguments[2]) : 0;
    pthread_barrier_init(&round_begins, NULL, readers + 1);
    pthread_barrier_init(&round_ends, NULL, readers + 1);
    for (int reader = 0; reader < readers; reader++)
        pthread_detach(start(read_table, NULL));
    for (int round = 1; round <= rounds; round++) {
        pthread_rwlock_wrlock(&crowded);
        pthread_barrier_wait(&round_begins);
        while (__atomic_load_n(&arrived, __ATOMIC_RELAXED) < round * readers)
            pause_ms(1);
        pause_ms(5);
        pthread_rwlock_unlock(&crowded);
        pthread_barrier_wait(&round_ends);
    }
    return 0;
}
