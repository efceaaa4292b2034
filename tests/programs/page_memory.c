// Resident memory in a mapping of its own, and in a list of blocks that a global keeps.
#include <sys/mman.h>

#include "tests/programs/locks/scenario.h"

enum { TABLE_BYTES = 16 << 20, ENTRIES = 8000 };

static struct entry {
    struct entry *next;
    char bytes[1000];
} *volatile entries;

STEP void map_table(void)
{
    char *table =
        mmap(NULL, TABLE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(table != MAP_FAILED);
    memset(table, 1, TABLE_BYTES);
}

STEP void add_entry(void)
{
    struct entry *entry = malloc(sizeof *entry);
    *entry = (struct entry){entries, "used"};
    entries = entry;
}

int main(void)
{
    map_table();
    for (int count = 0; count < ENTRIES; count++)
        add_entry();
    pause_ms(1000);
    return 0;
}
