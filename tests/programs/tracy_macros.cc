// Code written for Tracy's C++ header.
#include <tracy/Tracy.hpp>

#include <atomic>
#include <chrono>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>

namespace
{

std::atomic<bool> is_spinning{false};

struct Spinlock {
    std::atomic<bool> taken{false};
    void lock()
    {
        while (!try_lock()) {
            is_spinning = true;
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
    }
    bool try_lock()
    {
        return !taken.exchange(true);
    }
    void unlock()
    {
        taken = false;
    }
};

// Built on a hooked lock, which is not its first member.
struct OwnMutex {
    long padding = 0;
    std::mutex inner;
    void lock()
    {
        inner.lock();
    }
    void unlock()
    {
        inner.unlock();
    }
};

TracyLockable(std::mutex, table_mutex);
TracyLockable(Spinlock, spin);
TracyLockableN(OwnMutex, own, "described");

struct Cache {
    mutable TracySharedLockable(std::shared_timed_mutex, readers);
    TracyLockable(std::recursive_mutex, renamed);
};

void unnamed_zone()
{
    ZoneScoped;
    ZoneText("text!", 4);
    ZoneTextF("%d apples", 3);
    ZoneValue(7);
    ZoneColor(tracy::Color::Tomato);
    {
        ZoneScopedNC("inner", tracy::Color::SteelBlue2)
    }
}

void zones()
{
    const std::string name = "transient";
    unnamed_zone();
    ZoneNamedN(shown, "shown", true);
    ZoneNamedN(hidden, "hidden", false);
    ZoneTextV(hidden, "lost", 4);
    ZoneTransientN(transient, name.c_str(), true);
    ZoneNamedNCS(stacked, "stacked", 0xff, 10, true);
    ZoneScopedN("before renaming");
    ZoneNameF("renamed %d", 1);
    if (ZoneIsActive && !ZoneIsActiveV(hidden)) {
        TracyMessageL("active");
    }
}

void marks()
{
    static char block[8];
    tracy::SetThreadName("tracy thread");
    FrameMark;
    FrameMarkNamed("named set");
    FrameMarkStart("paired set");
    FrameMarkEnd("paired set");
    FrameImage(block, 4, 4, 0, false);
    TracyPlotConfig("memory", tracy::PlotFormatType::Memory, true, false, 0);
    TracyPlot("memory", int64_t{4096});
    TracyPlot("ratio", 0.25F);
    TracyMessage("sized!", 5);
    TracyMessageLCS("deep", 0xff0000, 5);
    TracyLogString(tracy::MessageSeverity::Warning, 0, 0, "logged");
    TracyAppInfo("info", 4);
    TracyAlloc(block, 8);
    TracyFreeS(block, 4);
    TracyAllocNS(block, 6, 4, "tracy pool");
    TracyMemoryDiscard("tracy pool");
    TracyFiberEnterHint("tracy fiber", 3);
    TracyFiberLeave;
    static_cast<void>(block), static_cast<void>(TracyIsConnected);
}

void contend_for_the_spinlock()
{
    spin.lock();
    std::thread waiter([] { std::lock_guard<LockableBase(Spinlock)> guard(spin); });
    while (!is_spinning)
        std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    spin.unlock();
    waiter.join();
}

void locks()
{
    Cache cache;
    for (int round = 0; round < 5; round++) {
        std::lock_guard<LockableBase(std::mutex)> guard(table_mutex);
        LockMark(table_mutex);
    }
    for (int round = 0; round < 3; round++)
        std::lock_guard<LockableBase(OwnMutex)> guard(own);
    LockableName(cache.renamed, "custom name", 11);
    if (cache.renamed.try_lock())
        cache.renamed.unlock();
    {
        std::shared_lock<SharedLockableBase(std::shared_timed_mutex)> reading(cache.readers);
    }
    std::unique_lock<SharedLockableBase(std::shared_timed_mutex)> writing(cache.readers);
    contend_for_the_spinlock();
}

} // namespace

int main()
{
    zones();
    marks();
    locks();
}
