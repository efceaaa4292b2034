#include "tools/collect/sources/source.h"

#include "runtime/shared/base/memory.h"

#define FIRST_PAUSE (10 * MILLISECOND)

#define SOURCE_ADDRESS(name) &name##_source,
static const struct source *const sources[] = {SOURCE_TABLE(SOURCE_ADDRESS)};

void sources_start(struct watched *watched)
{
    watched->start = clock_now();
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        watched->states[i] = memory_zeroed(1, sources[i]->state_size);
        watched->due[i] = watched->start + FIRST_PAUSE;
    }
}

void sources_observe(struct watched *watched, const struct event *event)
{
    for (size_t i = 0; i < SOURCE_COUNT && watched->states[i]; i++)
        if (sources[i]->observe)
            sources[i]->observe(watched->states[i], watched, event);
}

void sources_poll(struct watched *watched, uint64_t now)
{
    for (size_t i = 0; i < SOURCE_COUNT && watched->states[i]; i++) {
        if (!sources[i]->poll || now < watched->due[i])
            continue;
        uint64_t before = processor_time();
        uint64_t pause = sources[i]->poll(watched->states[i], watched, now);
        uint64_t rest = (processor_time() - before) * sources[i]->rest_factor;
        watched->due[i] = now + GREATER(pause, rest);
    }
}

void sources_stop(struct watched *watched)
{
    for (size_t i = 0; i < SOURCE_COUNT && watched->states[i]; i++) {
        if (sources[i]->stop)
            sources[i]->stop(watched->states[i], watched);
        free(watched->states[i]);
        watched->states[i] = NULL;
    }
}
