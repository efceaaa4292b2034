// A healthy service without symbols. Its timers sleep below many frames, which are the standard
// library's but have no names to show that.
// Flags: -O0 -s
// Expect: -- => none
#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

using namespace std::chrono_literals;

static std::atomic<bool> is_stopping;

static void repeat(const std::function<void()> &task)
{
    while (!is_stopping) {
        task();
        std::this_thread::sleep_for(100ms);
    }
}

int main()
{
    std::jthread timers[2];
    for (std::jthread &timer : timers)
        timer = std::jthread([] { std::function([] { repeat([] {}); })(); });
    std::this_thread::sleep_for(1s);
    is_stopping = true;
}
