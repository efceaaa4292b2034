// Runs one thread for each role that is named, the first on the main thread, until SIGTERM. Each
// checks what a borrowed thread must not notice. Prints "ready", and at the end "ok".
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "tests/programs/attach/troubles.h"

// Keeps a word in vector and general registers, in the red zone and in the direction flag.
ROLE registers(void)
{
#if defined(__x86_64__)
    static uint64_t lanes[4];
    uint64_t word = (uintptr_t)&lanes ^ (uint64_t)clock() << 32, changed;
    if (!__builtin_cpu_supports("avx2"))
        return;
    __asm__ volatile("sub $256, %%rsp; vmovq %[word], %%xmm0; vpbroadcastq %%xmm0, %%ymm0\n"
                     ".cfi_adjust_cfa_offset 256\n"
                     "mov %[word], -8(%%rsp); mov %[word], -128(%%rsp); mov %[word], %%rcx\n"
                     "mov %[word], %%r11; mov $5000000, %%edx; std\n"
                     "1: dec %%edx; jnz 1b\n"
                     "xor -8(%%rsp), %%rcx; xor -128(%%rsp), %%r11; or %%r11, %%rcx\n"
                     "pushf; pop %%rax; cld; not %%eax; and $0x400, %%eax; or %%rcx, %%rax\n"
                     "vmovdqu %%ymm0, %[lanes]; vzeroupper; add $256, %%rsp\n"
                     ".cfi_adjust_cfa_offset -256\n"
                     : "=&a"(changed), [lanes] "=m"(lanes)
                     : [word] "S"(word)
                     : "rcx", "rdx", "r11", "xmm0", "cc");
    CHECK(!changed && lanes[0] == word && lanes[3] == word);
#endif
}

// SIGTERM can wake one thread and then be handled by another.
static bool is_ending(void)
{
    if (!is_over)
        poll(NULL, 0, 10 * NAP_MS);
    return is_over;
}

ROLE epoll(void)
{
    int poller = epoll_create1(0);
    CHECK(epoll_wait(poller, &(struct epoll_event){0}, 1, NAP_MS) == 0 || is_ending());
    CHECK(close(poller) == 0);
}

ROLE sigtimed(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigtimedwait(&none, NULL, &(struct timespec){.tv_nsec = NAP_MS * 1000000L});
    CHECK(errno == EAGAIN || is_ending());
}

// A failure's message, errno, the signal mask and the signal stack outlast a sleep.
ROLE state(void)
{
    static char room[1 << 16];
    stack_t stack = {.ss_sp = room, .ss_size = sizeof room};
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR2);
    CHECK(sigaltstack(&stack, NULL) == 0 && pthread_sigmask(SIG_SETMASK, &mask, NULL) == 0);
    CHECK(!dlsym(RTLD_DEFAULT, "no_such_name"));
    errno = OWN_ERRNO;
    nap(NAP_MS);
    CHECK(*(volatile int *)&errno == OWN_ERRNO || is_over);
    CHECK(strstr(dlerror() ?: "", "no_such_name"));
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_sp == room && !stack.ss_flags);
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    CHECK(sigismember(&mask, SIGUSR2) && !sigismember(&mask, SIGTERM));
}

// Says when one long sleep has ended, and how many milliseconds it took.
ROLE timed(void)
{
    struct timespec before, after;
    int poller = getenv("BY_EPOLL") ? epoll_create1(0) : -1;
    clock_gettime(CLOCK_MONOTONIC, &before);
    int ready =
        poller < 0 ? poll(NULL, 0, 4000) : epoll_wait(poller, &(struct epoll_event){0}, 1, 4000);
    if (is_over)
        return;
    CHECK(ready == 0);
    clock_gettime(CLOCK_MONOTONIC, &after);
    printf("%ld\n",
           (after.tv_sec - before.tv_sec) * 1000 + (after.tv_nsec - before.tv_nsec) / 1000000);
    is_over = true;
}

// Its writes take long and often block, and a child reads them.
ROLE writer(void)
{
    static char bytes[64 << 20];
    int ends[2];
    CHECK(pipe(ends) == 0);
    if (!fork()) {
        close(ends[1]);
        while (read(ends[0], bytes, sizeof bytes) > 0)
            continue;
        _exit(0);
    }
    while (!is_over)
        CHECK(write(ends[1], bytes, sizeof bytes) == sizeof bytes || is_over);
}

static void ignore(int number)
{
    (void)number;
}

// Takes the signals by which Boehm's collector stops and starts a thread.
ROLE collected(void)
{
    signal(SIGPWR, ignore);
    signal(SIGXCPU, ignore);
    nap(NAP_MS);
}

ROLE idle(void)
{
    pause();
}

ROLE uncollected(void)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    nap(NAP_MS);
}

ROLE churn(void)
{
    static long count;
    char *block = malloc(BLOCK_BYTES);
    sink = memset(block, 1, BLOCK_BYTES);
    CHECK(pthread_mutex_lock(&first) == 0);
    long before = count++;
    free(block);
    CHECK(count == before + 1 && pthread_mutex_unlock(&first) == 0);
}

ROLE keep(void)
{
    sink = malloc(BLOCK_BYTES);
    nap(2);
}

ROLE hoarder(void)
{
    for (int i = 0; i < 32 << 10; i++)
        sink = memset(malloc(1024), 1, 1024);
    prctl(PR_SET_NAME, "hoarded");
    while (!is_over)
        keep();
}

ROLE hold_long(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    nap(getenv("HOLD_MS") ? strtol(getenv("HOLD_MS"), NULL, 10) : NAP_MS);
    pthread_mutex_unlock(mutex);
    nap(1);
}

ROLE slow_holder(void)
{
    hold_long(&first);
    sink = NULL;
}

ROLE paced_churn(void)
{
    for (int i = 0; i < 100; i++)
        churn();
    nap(1);
}

static int count_object(struct dl_phdr_info *object, size_t size, void *count)
{
    (void)object, (void)size;
    return !++*(int *)count;
}

ROLE forker(void)
{
    pid_t child = fork();
    if (child == 0) {
        sink = malloc(BLOCK_BYTES);
        _exit(0);
    }
    int status;
    while (waitpid(child, &status, 0) != child)
        CHECK(is_over);
    CHECK(status == 0);
    nap(NAP_MS / 2);
}

// Is never without a child, and each of them loads $PLUGIN.
ROLE breeder(void)
{
    static pid_t older;
    pid_t child = fork();
    if (child == 0)
        _exit(!dlopen(getenv("PLUGIN"), RTLD_NOW));
    int status = 0;
    while (older && waitpid(older, &status, 0) != older)
        CHECK(is_over);
    CHECK(status == 0);
    older = child;
}

// The library, which $PLUGIN names, is loaded afresh each time.
ROLE loader(void)
{
    int count = 0;
    void *plugin = dlopen(getenv("PLUGIN"), RTLD_LAZY);
    CHECK(plugin);
    void (*work)(void) = dlsym(plugin, "plugin_work");
    work();
    dl_iterate_phdr(count_object, &count);
    CHECK(count && dlclose(plugin) == 0);
    nap(NAP_MS / 2);
}

static void stay_in_handler(int number)
{
    (void)number;
    while (!is_over)
        nap(NAP_MS);
}

ROLE handler(void)
{
    signal(SIGUSR1, stay_in_handler);
    raise(SIGUSR1);
}

// The process dies of what loading begins with.
ROLE sandboxed(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, getenv("ALLOW_ALL") ? ~0U : SYS_openat, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) == 0);
    while (!is_over)
        keep();
}

static void end_with(pid_t child)
{
    if (!child)
        _exit(0);
    kill(child, SIGTERM);
    check_success_of(child);
}

// The parent only waits, and the child does the work.
ROLE prefork(void)
{
    pid_t child = fork();
    while (!is_over)
        child ? nap(NAP_MS) : keep();
    end_with(child);
}

// Its first children stay in a signal handler, as some of PostgreSQL's do. The last one works.
ROLE family(void)
{
    enum { CHILDREN = 4 };
    pid_t children[CHILDREN];
    for (int i = 0; i < CHILDREN; i++) {
        children[i] = fork();
        while (!children[i] && !is_over)
            i < CHILDREN - 1 ? handler() : keep();
        if (!children[i])
            _exit(0);
    }
    while (!is_over)
        nap(NAP_MS);
    for (int i = 0; i < CHILDREN; i++)
        end_with(children[i]);
}

// Parent and child take turns with a mutex in shared memory.
ROLE sharer(void)
{
    pthread_mutex_t *mutex =
        mmap(NULL, sizeof *mutex, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(mutex, &attributes);
    pid_t child = fork();
    while (!is_over)
        hold_long(mutex);
    end_with(child);
}

ROLE jailed(void)
{
    CHECK(chroot(getenv("JAIL")) == 0);
    while (!is_over)
        keep();
}

ROLE leaver(void)
{
    pthread_exit(NULL);
}

#define ROW(name)   \
    {               \
#name, name \
    }

static const struct role {
    const char *name;
    void (*step)(void);
} roles[] = {ROW(registers),   ROW(epoll),
             ROW(sigtimed),    ROW(state),
             ROW(timed),       ROW(churn),
             ROW(keep),        ROW(forker),
             ROW(slow_holder), ROW(paced_churn),
             ROW(loader),      ROW(forwards),
             ROW(backwards),   ROW(handler),
             ROW(sandboxed),   ROW(prefork),
             ROW(jailed),      ROW(leaver),
             ROW(quitter),     ROW(joiner),
             ROW(sharer),      ROW(writer),
             ROW(breeder),     ROW(hoarder),
             ROW(idle),        ROW(collected),
             ROW(uncollected), ROW(upgrader),
             ROW(retrier),     ROW(filler),
             ROW(family),      ROW(taker),
             ROW(giver),       {0}};

static void *play(void *name)
{
    const struct role *role = roles;
    while (strcmp(role->name, name) != 0)
        CHECK((++role)->name);
    prctl(PR_SET_NAME, name);
    while (!is_over)
        role->step();
    return NULL;
}

static void end(int number)
{
    is_over = number;
}

int main(int count, char **names)
{
    pthread_t threads[MOST_ROLES];
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    signal(SIGTERM, end);
    for (int i = 2; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, play, names[i]) == 0);
    printf("ready\n");
    fflush(stdout);
    play(names[1]);
    for (int i = 2; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("ok\n");
}
