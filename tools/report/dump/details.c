#include "tools/report/dump/details.h"

#include <stdio.h>
#include <string.h>

enum { MAX_WORDS = 6 };

// The bits under `mask` choose one of the values; each bit above them is a flag.
struct detail_meaning {
    unsigned mask;
    const char *values[MAX_WORDS];
    const char *flags[MAX_WORDS];
};

static const struct detail_meaning origins = {0xff, .values = {"exec", "fork", "late"}};
static const struct detail_meaning endings = {
    0xff, .values = {"unknown", "exited", "signaled", "exec", "still_running"}};
static const struct detail_meaning spawns = {.flags = {"unwatched", "failed"}};
static const struct detail_meaning name_sources = {0xff, .values = {"system", "api"}};
static const struct detail_meaning losses = {
    0xff, .values = {"pool_full", "no_memory", "corrupt_region"}};
static const struct detail_meaning allocators = {
    0xff, .values = {"other", "glibc", "jemalloc", "tcmalloc", "mimalloc", "unhooked"}};
static const struct detail_meaning allocations = {
    0xff, .values = {"malloc", "calloc", "realloc", "aligned", "new", "new_array"}};
static const struct detail_meaning frees = {.flags = {"by_realloc", "temporary", "repeated"}};
static const struct detail_meaning restorations = {.flags = {"restored"}};
static const struct detail_meaning mappings = {.flags = {"anonymous", "shared", "inaccessible"}};
static const struct detail_meaning remaps = {.flags = {"begins", "has_begun"}};
static const struct detail_meaning locks = {
    LOCK_KIND_MASK, {"mutex", "rwlock", "custom", "custom_shared"}, {"shared", "tried", "timed"}};
static const struct detail_meaning frames = {0xff, .values = {"mark", "start", "end"}};
static const struct detail_meaning plots = {.flags = {"stepped", "filled"}};
static const struct detail_meaning nothing = {0};

static const struct detail_meaning *const meanings[UINT8_MAX + 1] = {
    [EVENT_PROCESS_START] = &origins, [EVENT_PROCESS_END] = &endings,
    [EVENT_SPAWN] = &spawns,          [EVENT_THREAD_NAME] = &name_sources,
    [EVENT_LOST] = &losses,           [EVENT_ALLOCATOR] = &allocators,
    [EVENT_ALLOC] = &allocations,     [EVENT_FREE] = &frees,
    [EVENT_FREE_SUSPECT] = &frees,    [EVENT_POOL_ALLOC] = &restorations,
    [EVENT_POOL_FREE] = &frees,       [EVENT_MAP] = &mappings,
    [EVENT_REMAP] = &remaps,          [EVENT_LOCK_ACQUIRE... EVENT_LOCK_BLAME] = &locks,
    [EVENT_CONDITION_WAIT] = &locks,  [EVENT_CONDITION_WAKE] = &locks,
    [EVENT_FRAME] = &frames,          [EVENT_PLOT_CONFIG] = &plots,
};

static void add_word(struct detail_words *words, const char *word)
{
    size_t used = strlen(words->text);
    snprintf(words->text + used, sizeof words->text - used, "%s%s", used ? "," : "", word);
}

struct detail_words event_detail_words(const struct event *event)
{
    const struct detail_meaning *meaning = meanings[event->type] ?: &nothing;
    unsigned value = event->detail & meaning->mask, flags = event->detail / (meaning->mask + 1);
    struct detail_words words = {""};
    bool is_named = !meaning->mask || (value < MAX_WORDS && meaning->values[value]);
    if (is_named && meaning->mask)
        add_word(&words, meaning->values[value]);
    for (unsigned bit = 0; bit < MAX_WORDS && meaning->flags[bit]; bit++, flags >>= 1)
        if (flags & 1)
            add_word(&words, meaning->flags[bit]);
    if (!is_named || flags)
        snprintf(words.text, sizeof words.text, "%u", event->detail);
    return words;
}
