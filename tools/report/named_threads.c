#include "tools/report/named_threads.h"

#include <string.h>

#include "tools/model/replay.h"

struct search {
    struct model *model;
    const char *name;
    struct map found;
};

static void on_name(void *state, struct model_thread *thread, const struct event *event)
{
    struct search *search = state;
    uint32_t tid = (uint32_t)event->thread_name.tid;
    const struct model_thread *named =
        tid ? model_thread(search->model, event->process, tid) : thread;
    if (named->name && strcmp(named->name, search->name) == 0)
        map_put(&search->found, model_thread_key(named), 1);
}

struct map named_threads_find(const char *path, const char *name)
{
    struct reader_error error;
    struct reader *reader = reader_open(path, &error);
    if (!reader)
        return (struct map){0};
    struct catalog *catalog = catalog_create();
    struct replay *replay = replay_create(catalog, reader_info(reader), NULL);
    struct search search = {.model = replay->model, .name = name};
    model_subscribe(replay->model, EVENT_THREAD_NAME, on_name, &search);
    replay_all(replay, reader);
    replay_destroy(replay);
    catalog_destroy(catalog);
    reader_close(reader);
    return search.found;
}
