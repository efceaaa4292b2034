// A program of several scenarios. Its first argument picks one, and a second asks for its twin.
#pragma once

#include <stdbool.h>
#include <string.h>

// Keeps its name and its frame.
#define SITE __attribute__((noinline, used)) static void

static bool healthy;

static inline void *escape(void *block)
{
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}

struct scenario {
    const char *name;
    void (*run)(void);
};

#define SCENARIOS(...)                                                       \
    int main(int count, char **arguments)                                    \
    {                                                                        \
        static const struct scenario all[] = {__VA_ARGS__};                  \
        healthy = count > 2;                                                 \
        for (size_t i = 0; count > 1 && i < sizeof all / sizeof *all; i++) { \
            if (strcmp(arguments[1], all[i].name) == 0) {                    \
                all[i].run();                                                \
                return 0;                                                    \
            }                                                                \
        }                                                                    \
        return 2;                                                            \
    }
