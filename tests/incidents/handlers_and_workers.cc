// Services made of queues. In "future", handlers wait mid-request for one slow backend, which in
// "chain" itself waits for a disk thread. In "permits", an audit takes the only permit for long.
// The others are healthy: stages in a row, a queue with one condition for both ends, and workers
// that hand work to each other.
// Expect: -- future => stall fetch_profile query_backend
// Expect: --mode light -- chain => stall fetch_profile read_disk
// Expect: -- permits => long_hold audit permits
// Expect: -- pipeline => none
// Expect: --mode light -- bounded => none
// Expect: -- spawning => none
#include <semaphore.h>
#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <string_view>
#include <thread>

#define FRAME __attribute__((noipa))

using job = std::function<void()>;

// Both ends wake one condition.
class pool
{
    std::mutex lock;
    std::condition_variable changed;
    std::deque<job> jobs;

    FRAME job take()
    {
        std::unique_lock guard(lock);
        changed.wait(guard, [this] { return !jobs.empty(); });
        job next = std::move(jobs.front());
        jobs.pop_front();
        if (is_bounded)
            changed.notify_all();
        return next;
    }

  public:
    bool is_bounded = false;

    void start(int threads)
    {
        for (int i = 0; i < threads; i++)
            std::thread([this] {
                for (;;)
                    take()();
            }).detach();
    }

    FRAME void submit(job next)
    {
        std::lock_guard guard(lock);
        jobs.push_back(std::move(next));
        is_bounded ? changed.notify_all() : changed.notify_one();
    }
};

static pool handlers, backend, disk;
static sem_t permits;
static std::string_view scenario;

FRAME static void read_disk(std::promise<void> &done)
{
    usleep(30000);
    done.set_value();
}

FRAME static void query_backend(std::promise<void> &done)
{
    auto block = std::make_shared<std::promise<void>>();
    if (scenario == "chain") {
        disk.submit([block] { read_disk(*block); });
        block->get_future().get();
    } else {
        usleep(30000);
    }
    done.set_value();
}

FRAME static void fetch_profile()
{
    auto reply = std::make_shared<std::promise<void>>();
    backend.submit([reply] { query_backend(*reply); });
    reply->get_future().get();
}

FRAME static void audit()
{
    sem_wait(&permits);
    usleep(60000);
    sem_post(&permits);
}

FRAME static void handle(int number)
{
    if (scenario == "future" || scenario == "chain") {
        fetch_profile();
    } else if (scenario == "permits" && number % 3 == 0) {
        audit();
    } else if (scenario == "permits") {
        sem_wait(&permits);
        sem_post(&permits);
    } else if (scenario == "pipeline") {
        backend.submit([] { disk.submit([] { usleep(1000); }); });
    } else if (scenario == "spawning") {
        handlers.submit([] { usleep(1000); });
    }
    usleep(1000);
}

int main(int count, char **arguments)
{
    scenario = arguments[count - 1];
    sem_init(&permits, 0, 1);
    handlers.is_bounded = scenario == "bounded";
    handlers.start(3);
    backend.start(1);
    disk.start(1);
    for (int number = 0; number < 18; number++) {
        usleep(40000);
        handlers.submit([number] { handle(number); });
    }
    usleep(100000);
    _exit(0);
}
