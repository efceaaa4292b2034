// std::timed_mutex::try_lock_for, once succeeding and once timing out.
#include <chrono>
#include <mutex>
#include <thread>

#include "tests/programs/locks/scenario.h"

static std::timed_mutex timed_lock;

STEP void give_up()
{
    uint64_t begin = now();
    REQUIRE(!timed_lock.try_lock_for(std::chrono::milliseconds(200)));
    tell("waited", now() - begin);
}

STEP void succeed()
{
    REQUIRE(timed_lock.try_lock_for(std::chrono::seconds(1)));
    std::thread(give_up).join();
    timed_lock.unlock();
}

int main()
{
    succeed();
    return 0;
}
