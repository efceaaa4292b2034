// Each request takes more memory without malloc, in the way that the argument names. "untouched"
// only maps it, and "bounded" stops at a limit.
// Expect: -- mprotect => steady_growth take_more
// Expect: --mode light -- mmap => steady_growth take_more
// Expect: -- mremap => steady_growth take_more
// Expect: -- sbrk => steady_growth take_more
// Expect: -- shmat => steady_growth take_more
// Expect: -- untouched => none
// Expect: -- bounded => none
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

enum { STEP = 256 << 10, REQUESTS = 200 };
enum { OPEN = PROT_READ | PROT_WRITE, PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS };

static char *space;

__attribute__((noinline, noclone)) static void take_more(const char *way, size_t taken)
{
    char *more;
    if (!strcmp(way, "mprotect")) {
        mprotect(more = space + taken, STEP, OPEN);
    } else if (!strcmp(way, "mremap")) {
        space = mremap(space, taken + STEP, taken + 2 * STEP, MREMAP_MAYMOVE);
        more = space + taken;
    } else if (!strcmp(way, "sbrk")) {
        more = sbrk(STEP);
    } else if (!strcmp(way, "shmat")) {
        int id = shmget(IPC_PRIVATE, STEP, 0600);
        more = shmat(id, NULL, 0);
        shmctl(id, IPC_RMID, NULL);
    } else {
        more = mmap(NULL, STEP, OPEN, PRIVATE, -1, 0);
    }
    if (strcmp(way, "untouched") != 0)
        explicit_bzero(more, STEP);
}

int main(int count, char **arguments)
{
    const char *way = arguments[count - 1];
    space = strcmp(way, "mprotect") ? mmap(NULL, STEP, OPEN, PRIVATE, -1, 0)
                                    : mmap(NULL, 1 << 30, PROT_NONE, PRIVATE, -1, 0);
    for (size_t i = 0; i < REQUESTS; i++) {
        if (strcmp(way, "bounded") != 0 || i < REQUESTS / 3)
            take_more(way, i * STEP);
        usleep(6000);
    }
    return 0;
}
