#include "tools/collect/sources/source.h"

#include "runtime/shared/base/memory.h"

#define FIRST_PAUSE (10 * MILLISECOND)

#define SOURCE_ADDRESS(name) &name##_source,
static const struct source *const table[] = {SOURCE_TABLE(SOURCE_ADDRESS)};

void sources_open(struct sources *sources, const struct collect_setting *setting)
{
    *sources = (struct sources){.are_open = true};
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        sources->shared[i] = table[i]->open ? table[i]->open(setting) : NULL;
}

uint64_t sources_poll_all(struct sources *sources, uint64_t now)
{
    uint64_t next = UINT64_MAX;
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        if (!sources->shared[i] || !table[i]->poll_all)
            continue;
        if (now >= sources->due[i])
            sources->due[i] = now + table[i]->poll_all(sources->shared[i], now);
        next = LESSER(next, sources->due[i]);
    }
    return next;
}

void sources_close(struct sources *sources)
{
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        if (sources->shared[i])
            table[i]->close(sources->shared[i]);
    *sources = (struct sources){0};
}

void sources_start(struct watched *watched)
{
    watched->start = clock_now();
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        watched->states[i] = memory_zeroed(1, table[i]->state_size);
        watched->due[i] = watched->start + FIRST_PAUSE;
        if (table[i]->start)
            table[i]->start(watched->states[i], watched);
    }
}

void sources_observe(struct watched *watched, const struct event *event)
{
    for (size_t i = 0; i < SOURCE_COUNT && watched->states[i]; i++)
        if (table[i]->observe)
            table[i]->observe(watched->states[i], watched, event);
}

void sources_poll(struct watched *watched, uint64_t now)
{
    for (size_t i = 0; i < SOURCE_COUNT && watched->states[i]; i++) {
        if (!table[i]->poll || now < watched->due[i])
            continue;
        uint64_t before = processor_time();
        uint64_t pause = table[i]->poll(watched->states[i], watched, now);
        uint64_t rest = (processor_time() - before) * table[i]->rest_factor;
        watched->due[i] = now + GREATER(pause, rest);
    }
}

void sources_stop(struct watched *watched)
{
    for (size_t i = 0; i < SOURCE_COUNT && watched->states[i]; i++) {
        if (table[i]->stop)
            table[i]->stop(watched->states[i], watched);
        free(watched->states[i]);
        watched->states[i] = NULL;
    }
}
