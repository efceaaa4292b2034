// Orders of locking that can hang, orders that only look so, and programs that do hang.
#include <signal.h>

#include "tests/programs/locks/scenario.h"

static pthread_mutex_t accounts_lock, ledger_lock, audit_lock, outer_lock;
static pthread_barrier_t all_hold;

struct transfer {
    pthread_mutex_t *first, *second, *gate;
    int (*take_second)(pthread_mutex_t *);
    pthread_barrier_t *barrier;
    volatile int tid;
};

STEP void take_first(struct transfer *transfer)
{
    pthread_mutex_lock(transfer->first);
}

STEP void take_second(struct transfer *transfer)
{
    REQUIRE((transfer->take_second ?: pthread_mutex_lock)(transfer->second) == 0);
}

STEP void *run_transfer(void *argument)
{
    struct transfer *transfer = argument;
    if (transfer->gate)
        pthread_mutex_lock(transfer->gate);
    take_first(transfer);
    if (transfer->barrier)
        pthread_barrier_wait(transfer->barrier);
    transfer->tid = gettid();
    take_second(transfer);
    pthread_mutex_unlock(transfer->second);
    pthread_mutex_unlock(transfer->first);
    if (transfer->gate)
        pthread_mutex_unlock(transfer->gate);
    return NULL;
}

#define TRANSFER(...) join(start(run_transfer, &(struct transfer){.first = __VA_ARGS__}))

STEP void inversion(void)
{
    TRANSFER(&accounts_lock, &ledger_lock);
    TRANSFER(&ledger_lock, &accounts_lock);
}

STEP void triangle(void)
{
    TRANSFER(&accounts_lock, &ledger_lock);
    TRANSFER(&ledger_lock, &audit_lock);
    TRANSFER(&audit_lock, &accounts_lock);
}

STEP void one_order(void)
{
    TRANSFER(&accounts_lock, &ledger_lock);
    TRANSFER(&ledger_lock, &audit_lock);
    TRANSFER(&accounts_lock, &audit_lock);
}

STEP void one_thread(void)
{
    run_transfer(&(struct transfer){.first = &accounts_lock, &ledger_lock});
    run_transfer(&(struct transfer){.first = &ledger_lock, &accounts_lock});
}

STEP void under_a_gate(void)
{
    TRANSFER(&accounts_lock, &ledger_lock, &outer_lock);
    TRANSFER(&ledger_lock, &accounts_lock, &outer_lock);
}

STEP void inner_trylock(void)
{
    TRANSFER(&accounts_lock, &ledger_lock);
    TRANSFER(&ledger_lock, &accounts_lock, .take_second = pthread_mutex_trylock);
}

STEP void initialized_again(void)
{
    TRANSFER(&accounts_lock, &ledger_lock);
    pthread_mutex_init(&accounts_lock, NULL);
    pthread_mutex_init(&ledger_lock, NULL);
    TRANSFER(&ledger_lock, &accounts_lock);
}

// As with std::mutex, nothing but the free ends these.
STEP void reused_block(void)
{
    uintptr_t address = 0;
    for (int round = 0; round < 2; round++) {
        pthread_mutex_t *pair = malloc(2 * sizeof *pair);
        REQUIRE(!round || address == (uintptr_t)pair);
        address = (uintptr_t)pair;
        pair[0] = pair[1] = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        TRANSFER(&pair[round], &pair[1 - round]);
        free(pair);
    }
}

static pthread_mutex_t stripes[40];

STEP void *take_stripes(void *count)
{
    for (size_t index = 0; index < *(size_t *)count; index++)
        pthread_mutex_lock(&stripes[index]);
    for (size_t index = 0; index < *(size_t *)count; index++)
        pthread_mutex_unlock(&stripes[index]);
    return NULL;
}

STEP void inversion_among_many(void)
{
    join(start(take_stripes, &(size_t){30}));
    TRANSFER(&stripes[25], &stripes[10]);
}

STEP void too_many_held(void)
{
    join(start(take_stripes, &(size_t){40}));
}

static void hang(struct transfer *transfers, unsigned count)
{
    pthread_barrier_init(&all_hold, NULL, count);
    for (unsigned index = 0; index < count; index++) {
        transfers[index].barrier = &all_hold;
        start(run_transfer, &transfers[index]);
    }
    for (unsigned index = 0; index < count; index++)
        await_sleep(&transfers[index].tid);
    pause_ms(50);
    tell("hung", (uint64_t)getpid());
    // A test that wants a snapshot first keeps the input open.
    getchar();
    raise(SIGKILL);
}

STEP void deadlock(void)
{
    hang((struct transfer[]){{.first = &accounts_lock, &ledger_lock},
                             {.first = &ledger_lock, &audit_lock},
                             {.first = &audit_lock, &accounts_lock}},
         3);
}

STEP void self_deadlock(void)
{
    hang(&(struct transfer){.first = &accounts_lock, &accounts_lock}, 1);
}

STEP void stuck_without_a_cycle(void)
{
    pthread_mutex_lock(&ledger_lock);
    hang(&(struct transfer){.first = &accounts_lock, &ledger_lock}, 1);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(inversion),
        SCENARIO(triangle),
        SCENARIO(one_order),
        SCENARIO(one_thread),
        SCENARIO(under_a_gate),
        SCENARIO(inner_trylock),
        SCENARIO(initialized_again),
        SCENARIO(reused_block),
        SCENARIO(inversion_among_many),
        SCENARIO(too_many_held),
        SCENARIO(deadlock),
        SCENARIO(self_deadlock),
        SCENARIO(stuck_without_a_cycle),
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
