// Has every event about resident memory and leak checks.
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void **volatile outer;
static void *volatile passing;

static void *do_nothing(void *unused)
{
    return unused;
}

int main(void)
{
    char *pages = mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages, 4096, PROT_READ | PROT_WRITE);
    pages[0] = 1;
    outer = malloc(16);
    *outer = malloc(32);
    for (int i = 0; i < 10; i++)
        passing = malloc(64);
    pthread_t thread;
    pthread_create(&thread, NULL, do_nothing, NULL);
    pthread_join(thread, NULL);
    pid_t child = fork();
    usleep(300000);
    if (child)
        wait(NULL);
    return 0;
}
