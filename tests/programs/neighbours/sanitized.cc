// For a build with a sanitizer, whose runtime replaces the allocator and the locks as holdup does.
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>

static std::mutex lock;

extern "C" __attribute__((noinline)) void churn()
{
    for (int round = 0; round < 100; round++) {
        std::lock_guard<std::mutex> guard(lock);
        void *volatile block = malloc(100);
        free(block);
        int *volatile numbers = new int[10];
        delete[] numbers;
    }
}

int main()
{
    std::thread other(churn);
    churn();
    other.join();
    puts("ok");
}
