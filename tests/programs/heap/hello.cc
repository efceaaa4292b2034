// Uses what the runtimes allocate for themselves. With an argument, it also leaks through them.
#include <clocale>
#include <cstring>
#include <ctime>
#include <dlfcn.h>
#include <iostream>
#include <pwd.h>
#include <stdexcept>
#include <string>
#include <thread>

static void *volatile lost;

int main(int count, char **arguments)
{
    std::setlocale(LC_ALL, "C.UTF-8");
    std::ios::sync_with_stdio(false);
    std::cout << "Hello, world" << std::endl;
    std::puts(std::strerror(ENOENT));
    tzset();
    lost = getpwuid(0);
    lost = dlopen("libz.so.1", RTLD_NOW);
    std::thread([] {
        thread_local std::string text(100, 'x');
        try {
            throw std::runtime_error(text);
        } catch (const std::exception &error) {
            std::cout << error.what() << '\n';
        }
    }).join();
    if (count > 1) {
        lost = strdup(arguments[1]);
        lost = new std::string(1000, 'x');
    }
}
