// Every request is appended to one vector. With an argument, the vector stops at a cap.
// Expect: -- => steady_growth log_request
// Expect: -- capped => none
#include <chrono>
#include <thread>
#include <vector>

struct Request {
    char text[256];
};

static std::vector<Request> requests;

__attribute__((noinline)) static void log_request()
{
    requests.push_back(Request{{1}});
}

int main(int count, char **)
{
    for (int round = 0; round < 2000; round++) {
        for (int i = 0; i < 50 && (count == 1 || round < 700); i++)
            log_request();
        std::this_thread::sleep_for(std::chrono::microseconds(700));
    }
}
