// Locks of every origin. Each is taken a number of times that tells it from the others.
#include <holdup.h>

#include "tests/programs/locks/scenario.h"

struct pair {
    long padding;
    pthread_mutex_t first, second;
};

static pthread_mutex_t plain_lock, named_lock, global_stripes[16];
static struct pair settings;

STEP void take(pthread_mutex_t *mutex, int times)
{
    for (int count = 0; count < times; count++) {
        pthread_mutex_lock(mutex);
        pthread_mutex_unlock(mutex);
    }
}

STEP void *make_pair(void)
{
    return calloc(1, sizeof(struct pair));
}

STEP void *make_stripes(void)
{
    return calloc(64, sizeof(pthread_mutex_t));
}

STEP void *make_session(void)
{
    return calloc(1, sizeof(pthread_mutex_t));
}

STEP void take_each(pthread_mutex_t *mutexes, int count)
{
    for (int index = 0; index < count; index++)
        take(&mutexes[index], 1);
}

STEP void use_local(void)
{
    pthread_mutex_t local = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&local);
    pthread_mutex_unlock(&local);
}

STEP void origins(void)
{
    use_local();
    take(&plain_lock, 2);
    take(&settings.first, 3);
    take(&settings.second, 4);
    struct pair *pair = make_pair();
    take(&pair->first, 5);
    take(&pair->second, 6);
    free(pair);
    holdup_lock_name(&named_lock, "a \"name\"\n\033[31m");
    take(&named_lock, 7);
    take_each(global_stripes, 16);
    pthread_mutex_t *stripes = make_stripes();
    take_each(stripes, 32);
    take_each(stripes + 32, 32);
    free(stripes);
}

STEP void many_short_lives(void)
{
    enum { LIVE = 1000 };
    static pthread_mutex_t *sessions[LIVE];
    for (int count = 0; count < 1000000; count++) {
        free(sessions[count % LIVE]);
        sessions[count % LIVE] = make_session();
        pthread_mutex_lock(&plain_lock);
        take(sessions[count % LIVE], 1);
        pthread_mutex_unlock(&plain_lock);
    }
}

static volatile int requester;

STEP void *serve_request(void *unused)
{
    take(&plain_lock, 5);
    HOLDUP_ZONE("request");
    requester = gettid();
    take(&named_lock, 1);
    return unused;
}

STEP void hold_outside_any_zone(void)
{
    pthread_mutex_lock(&named_lock);
    pthread_t thread = start(serve_request, NULL);
    await_sleep(&requester);
    pause_ms(50);
    pthread_mutex_unlock(&named_lock);
    join(thread);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(origins), SCENARIO(many_short_lives), SCENARIO(hold_outside_any_zone), {0}};
    return run_scenario(scenarios, argc, argv);
}
