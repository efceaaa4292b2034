// Crash reporters list modules by allocating and locking in a dl_iterate_phdr
// callback, while other threads load plugins, throw, and allocate under that lock.
#include <atomic>
#include <dlfcn.h>
#include <link.h>
#include <mutex>
#include <stdexcept>
#include <stdio.h>
#include <string>
#include <thread>
#include <unistd.h>

#include "tests/stress/check.h"

static std::mutex lock;
static std::string last_seen;

static int note_module(dl_phdr_info *info, size_t, void *count)
{
    std::lock_guard<std::mutex> guard(lock);
    last_seen = std::string(2000, ' ') + info->dlpi_name;
    ++*static_cast<int *>(count);
    return 0;
}

static void load_and_throw(const std::string &path)
{
    void *plugin = dlopen(path.c_str(), RTLD_NOW);
    CHECK(plugin);
    auto fail = reinterpret_cast<void (*)(int)>(dlsym(plugin, "fail"));
    bool caught = false;
    try {
        fail(3);
    } catch (const std::runtime_error &) {
        caught = true;
    }
    CHECK(caught && dlclose(plugin) == 0);
}

int main(int, char **argv)
{
    std::atomic<bool> done{false};
    std::thread loader([&] {
        for (int i = 0; i < 300; i++) {
            load_and_throw(std::string(argv[0]) + ".so");
            std::lock_guard<std::mutex> guard(lock);
            last_seen = std::string(100000, ' ');
        }
        done = true;
    });
    do {
        int count = 0;
        dl_iterate_phdr(note_module, &count);
        CHECK(count >= 3);
        std::this_thread::yield();
    } while (!done);
    loader.join();
    puts("ok");
}
