// Generated code has no unwind information and keeps any value it likes in the
// frame pointer register while it calls malloc and the lock functions.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/stress/check.h"

// stub(argument, target, value) calls target(argument) with value in that register.
#if defined(__x86_64__)
// push %rbp; mov %rdx,%rbp; call *%rsi; pop %rbp; ret
static const uint8_t code[] = {0x55, 0x48, 0x89, 0xd5, 0xff, 0xd6, 0x5d, 0xc3};
#elif defined(__aarch64__)
// stp x29,x30,[sp,-16]!; mov x29,x2; blr x1; ldp x29,x30,[sp],16; ret
static const uint32_t code[] = {0xa9bf7bfd, 0xaa0203fd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0};
#endif

int main(void)
{
    size_t page = sysconf(_SC_PAGESIZE);
    char *area = mmap(NULL, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(area != MAP_FAILED && mprotect(area + page, page, PROT_READ | PROT_WRITE) == 0);
    char *entry = memcpy(area + 2 * page - sizeof code, code, sizeof code);
    CHECK(mprotect(area + page, page, PROT_READ | PROT_EXEC) == 0);
    __builtin___clear_cache(entry, entry + sizeof code);
    uintptr_t (*stub)(uintptr_t, void *, uintptr_t) = (void *)entry;

    uintptr_t loop[2] = {(uintptr_t)loop, (uintptr_t)entry};
    uintptr_t values[] = {0, 1, -8, (uintptr_t)area, (uintptr_t)loop, (uintptr_t)loop + 3};
    for (int i = 0; i < 6000; i++) {
        pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
        uintptr_t value = values[i % 6], block = stub(20000, malloc, value);
        CHECK(block && (int)stub((uintptr_t)&lock, pthread_mutex_lock, value) == 0);
        CHECK((int)stub((uintptr_t)&lock, pthread_mutex_unlock, value) == 0);
        stub(block, free, value);
    }
    puts("ok");
}
