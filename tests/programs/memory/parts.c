// Holds a known amount in each part of its resident size, and then stays for a while.
// With "fork", three children share all that, and each adds 8 MiB of its own.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE __attribute__((noinline, noclone)) static

enum { MIB = 1 << 20, OPEN = PROT_READ | PROT_WRITE, PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS };

static char table[5 * MIB];
static void *volatile kept;

static void touch(volatile char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i += 1024)
        bytes[i] = 1;
}

SITE void map_half_used(void)
{
    touch(mmap(NULL, 24 * MIB, OPEN, PRIVATE, -1, 0), 12 * MIB);
}

SITE void only_read(void)
{
    const volatile char *bytes = mmap(NULL, 32 * MIB, OPEN, PRIVATE, -1, 0);
    for (size_t i = 0; i < 32 * MIB; i += 4096)
        (void)bytes[i];
}

SITE void open_reservation(char *reserved)
{
    mprotect(reserved + MIB, 6 * MIB, OPEN);
    touch(reserved + MIB, 6 * MIB);
}

SITE void enlarge(void *mapped)
{
    touch(mremap(mapped, 4096, 4 * MIB, MREMAP_MAYMOVE), 4 * MIB);
}

SITE void move_break(void)
{
    touch(sbrk(2 * MIB), 2 * MIB);
}

SITE void attach_segment(void)
{
    int id = shmget(IPC_PRIVATE, 7 * MIB, 0600);
    char *segment = shmat(id, NULL, 0);
    shmctl(id, IPC_RMID, NULL);
    touch(segment, 7 * MIB);
}

static void *use_stack(void *unused)
{
    char frame[3 * MIB];
    touch(frame, sizeof frame);
    pause();
    return unused;
}

int main(int count, char **arguments)
{
    pthread_t thread;
    pthread_create(&thread, NULL, use_stack, NULL);
    for (int i = 0; i < 8192; i++)
        touch(kept = malloc(4096), 4096);
    touch(table, sizeof table);
    map_half_used();
    if (count == 1)
        only_read();
    open_reservation(mmap(NULL, 512 * MIB, PROT_NONE, PRIVATE, -1, 0));
    enlarge(mmap(NULL, 4096, OPEN, PRIVATE, -1, 0));
    move_break();
    attach_segment();
    if (count > 1 && !strcmp(arguments[1], "untouched"))
        kept = malloc(256 * MIB);
    for (int i = 0; count > 1 && !strcmp(arguments[1], "fork") && i < 3; i++) {
        if (fork() == 0) {
            touch(kept = malloc(8 * MIB), 8 * MIB);
            break;
        }
    }
    usleep(1200000);
    while (wait(NULL) > 0)
        continue;
    return 0;
}
