// A handler runs on the traditional 8 KiB alternate signal stack. It may
// allocate and lock, because the signal is raised at a known, safe point.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/stress/churn.h"

static volatile sig_atomic_t handled;

static void handler(int signo)
{
    stack_t current;
    CHECK(signo == SIGUSR2);
    CHECK(sigaltstack(NULL, &current) == 0 && current.ss_flags == SS_ONSTACK);
    churn(1000);
    handled++;
}

int main(void)
{
    size_t guard = 1 << 16, size = 8192;
    char *area = mmap(NULL, guard + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(area != MAP_FAILED && mprotect(area + guard, size, PROT_READ | PROT_WRITE) == 0);
    stack_t stack = {.ss_sp = area + guard, .ss_size = size};
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
    CHECK(sigaltstack(&stack, NULL) == 0 && sigaction(SIGUSR2, &action, NULL) == 0);
    churn(1); // Lazy symbol binding needs a roomy stack.
    for (int i = 0; i < 10; i++)
        raise(SIGUSR2);
    CHECK(handled == 10);
    puts("ok");
}
