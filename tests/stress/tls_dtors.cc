// Per-thread caches flush themselves when a thread ends: thread_local and
// pthread key destructors allocate and lock, up to the last destructor round.
#include <limits.h>
#include <mutex>
#include <pthread.h>
#include <stdio.h>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

#include "tests/stress/check.h"

static pthread_key_t key;
static std::mutex lock;
static std::vector<std::string> flushed;

static void flush()
{
    std::lock_guard<std::mutex> guard(lock);
    flushed.emplace_back(50000, 'x');
}

struct Cache {
    int uses = 0;
    ~Cache()
    {
        flush();
    }
};
static thread_local Cache cache;

static void key_destructor(void *value)
{
    int *rounds = static_cast<int *>(value);
    flush();
    if (*rounds > 1)
        CHECK(pthread_setspecific(key, new int(*rounds - 1)) == 0);
    delete rounds;
}

int main()
{
    CHECK(pthread_key_create(&key, key_destructor) == 0);
    for (int batch = 0; batch < 20; batch++) {
        std::vector<std::thread> threads;
        for (int i = 0; i < 5; i++)
            threads.emplace_back([] {
                cache.uses++;
                CHECK(pthread_setspecific(key, new int(PTHREAD_DESTRUCTOR_ITERATIONS)) == 0);
            });
        for (auto &thread : threads)
            thread.join();
    }
    CHECK(flushed.size() == 100 * (1 + PTHREAD_DESTRUCTOR_ITERATIONS));
    puts("ok");
}
