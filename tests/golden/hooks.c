// Causes each event of the hooks. With an argument, it first churns for that many rounds.
#include <dlfcn.h>
#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>
#include <time.h>

#include "tests/stress/churn.h"

static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static volatile size_t huge = SIZE_MAX / 2;
static void *volatile block;
static int has_arrived;

static void use_heap(void)
{
    block = calloc(10, 10);
    CHECK(!realloc(block, huge));
    free(block = realloc(block, 2000));
    free(block = aligned_alloc(64, 640));
    block = malloc(12345);
}

// No hook sees this block being allocated.
static void free_unknown_block(void)
{
    void *(*unseen_malloc)(size_t) = dlsym(dlopen("libc.so.6", RTLD_NOW), "malloc");
    if (!dlsym(RTLD_DEFAULT, "mallctl"))
        free(unseen_malloc(77777));
}

static void use_mappings(void)
{
    char *area = mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    area = mremap(area, 1 << 16, 1 << 18, MREMAP_MAYMOVE);
    CHECK(area != MAP_FAILED && munmap(area, 1 << 17) == 0);
}

static void use_plugin(void)
{
    void *plugin = dlopen("libzstd.so.1", RTLD_NOW);
    void *(*allocate)(void) = dlsym(plugin, "ZSTD_createCCtx");
    CHECK(allocate && allocate() && dlclose(plugin) == 0);
}

static void *arrive(void *arg)
{
    pthread_setname_np(pthread_self(), "waiter");
    CHECK(pthread_mutex_timedlock(&lock, &(struct timespec){0}) == ETIMEDOUT);
    pthread_mutex_lock(&lock);
    has_arrived = 1;
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&lock);
    return arg;
}

static void use_locks(void)
{
    pthread_t thread;
    pthread_mutex_lock(&lock);
    CHECK(pthread_create(&thread, NULL, arrive, NULL) == 0);
    usleep(300000);
    while (!has_arrived)
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
    pthread_join(thread, NULL);
    pthread_rwlock_rdlock(&table);
    pthread_rwlock_unlock(&table);
    pthread_rwlock_destroy(&table);
}

static void run_unwatched_child(void)
{
    pid_t child = fork();
    if (child == 0) {
        churn(2);
        execle("/bin/true", "true", NULL, (char *[]){NULL});
    }
    check_success_of(child);
}

int main(int count, char **arguments)
{
    use_heap();
    churn(count > 1 ? atoi(arguments[1]) : 0);
    use_locks();
    free_unknown_block();
    use_mappings();
    use_plugin();
    run_unwatched_child();
}
