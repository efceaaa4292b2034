// Saves and loads the model. A record's tag is its part's id, and the core's own come first.
#include "tools/model/core/core.h"

enum { CHECKPOINT_BLOCK_BYTES = 1 << 20 };

// The first number of each record of the core. Part of the format.
enum core_record {
    CORE_TOTALS = 1,
    CORE_PROCESS,
    CORE_MODULE,
    CORE_THREAD,
    CORE_NOTICE,
    CORE_UNSEEN
};

enum { SAVED_STARTED = 1, SAVED_ENDED = 2, SAVED_WHOLE = 4, SAVED_CALLED_EXIT = 8 };
enum { SAVED_THREAD_ENDED = 1, SAVED_NAMED = 2, SAVED_NAMED_BY_API = 4, SAVED_TID_REUSED = 8 };

struct checkpoint_writer {
    void (*emit)(void *, const struct block *);
    void *context;
    enum part_id part;
    struct buffer block, record;
};

static void flush(struct checkpoint_writer *writer)
{
    if (writer->block.size)
        writer->emit(writer->context, &(struct block){.kind = BLOCK_CHECKPOINT,
                                                      .bytes = writer->block.bytes,
                                                      .size = writer->block.size});
    writer->block.size = 0;
}

void model_save_record(struct model *model, const struct buffer *record)
{
    struct checkpoint_writer *writer = model->core->writer;
    buffer_put_record(&writer->block, writer->part, record);
    if (writer->block.size >= CHECKPOINT_BLOCK_BYTES)
        flush(writer);
}

// Every record of the core is some numbers and then a text.
static void save_numbers(struct model *model, const uint64_t *numbers, size_t count,
                         struct text text)
{
    struct buffer *record = &model->core->writer->record;
    record->size = 0;
    for (size_t i = 0; i < count; i++)
        buffer_put_number(record, numbers[i]);
    buffer_put_text(record, text);
    model_save_record(model, record);
}

#define SAVE(model, text, ...)                           \
    save_numbers(model, (const uint64_t[]){__VA_ARGS__}, \
                 sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t), text)

static void save_thread(struct model *model, const struct model_thread *thread)
{
    uint64_t key = map_pair_key(thread->process->id, thread->tid);
    unsigned flags = thread->ended * SAVED_THREAD_ENDED | (thread->name != NULL) * SAVED_NAMED |
                     core_thread(thread)->named_by_api * SAVED_NAMED_BY_API |
                     (map_get_pointer(&model->core->threads, key) != thread) * SAVED_TID_REUSED;
    SAVE(model, text_of(thread->name), CORE_THREAD, thread->process->id, thread->tid, flags,
         thread->start_time, thread->end_time, thread->allocations, thread->allocated_bytes,
         thread->wait_ns);
}

static void load_thread(struct model *model, struct cursor *record)
{
    uint32_t process = (uint32_t)cursor_number(record), tid = (uint32_t)cursor_number(record);
    uint64_t flags = cursor_number(record);
    uint64_t thread_count = model_process(model, process)->thread_count;
    struct model_thread *thread = model_thread(model, process, tid);
    thread->process->thread_count = thread_count;
    thread->start_time = cursor_number(record);
    uint64_t end_time = cursor_number(record);
    thread->start_time = LESSER(thread->start_time, model->now);
    thread->allocations = cursor_number(record);
    thread->allocated_bytes = cursor_number(record);
    thread->wait_ns = cursor_number(record);
    if (flags & SAVED_NAMED)
        thread_rename(model, thread, cursor_text(record), flags & SAVED_NAMED_BY_API);
    if (flags & SAVED_THREAD_ENDED)
        thread_end(model, thread, GREATER(thread->start_time, LESSER(end_time, model->now)));
    if (flags & SAVED_THREAD_ENDED && flags & SAVED_TID_REUSED)
        thread_unlist(model, thread);
}

// Those that have ended come first and in order, so they are forgotten in the same order.
static void save_threads(struct model *model)
{
    const struct model_core *core = model->core;
    for (size_t i = 0; i < MODEL_ENDED_THREADS; i++) {
        const struct core_thread *thread =
            core->retired[(core->next_retired + i) % MODEL_ENDED_THREADS];
        if (thread)
            save_thread(model, &thread->public);
    }
    ARRAY_FOR_EACH (thread, &model->threads)
        if (!core_thread(*thread)->retired)
            save_thread(model, *thread);
}

static void save_process(struct model *model, const struct model_process *process)
{
    struct core_process *own = core_process(process);
    unsigned flags = process->started * SAVED_STARTED | process->ended * SAVED_ENDED |
                     process->history_is_whole * SAVED_WHOLE | own->called_exit * SAVED_CALLED_EXIT;
    SAVE(model, process->command, CORE_PROCESS, process->id, flags, process->pid,
         process->parent ? process->parent->id : 0, process->parent_pid, process->origin,
         process->ending, process->status, process->start_time, process->end_time,
         process->executable, process->allocator, process->thread_count, process->dropped_events);
    ARRAY_FOR_EACH (module, &own->modules)
        SAVE(model, text_of(NULL), CORE_MODULE, process->id, module->start, module->end,
             module->bias, module->module);
}

static uint64_t load_at_most(struct cursor *record, uint64_t highest)
{
    uint64_t number = cursor_number(record);
    return LESSER(number, highest);
}

static void load_process(struct model *model, struct cursor *record)
{
    struct model_process *process = model_process(model, (uint32_t)cursor_number(record));
    uint64_t flags = cursor_number(record);
    uint32_t pid = (uint32_t)cursor_number(record), parent = (uint32_t)cursor_number(record);
    if (process->id == 0 || process->ended)
        return;
    process->parent_pid = (uint32_t)cursor_number(record);
    process->origin = load_at_most(record, ORIGIN_LATE);
    process->ending = load_at_most(record, ENDING_STILL_RUNNING);
    process->status = (unsigned)cursor_number(record);
    process->start_time = load_at_most(record, model->now);
    process->end_time = load_at_most(record, model->now);
    process->executable = model_load_id(model, record, FIELD_NAME);
    process->allocator = load_at_most(record, ALLOCATOR_UNHOOKED);
    process->thread_count = cursor_number(record);
    process->dropped_events = cursor_number(record);
    process->ended = flags & SAVED_ENDED;
    core_process(process)->closed = process->ended ? ++model->core->closed_processes : 0;
    process->history_is_whole = flags & SAVED_WHOLE && !model->gaps;
    core_process(process)->called_exit = flags & SAVED_CALLED_EXIT;
    if (flags & SAVED_STARTED)
        process_describe(model, process, pid, parent, cursor_text(record));
}

static void load_module(struct model *model, struct cursor *record)
{
    struct model_process *process = model_process(model, (uint32_t)cursor_number(record));
    struct mapped_module module;
    module.start = cursor_number(record);
    module.end = cursor_number(record);
    module.bias = cursor_number(record);
    module.module = model_load_id(model, record, FIELD_MODULE);
    process_map_module(process, module);
}

void model_save(struct model *model, void (*emit)(void *, const struct block *), void *context)
{
    struct model_core *core = model->core;
    struct checkpoint_writer writer = {.emit = emit, .context = context, .part = PART_CORE};
    core->writer = &writer;
    SAVE(model, text_of(NULL), CORE_TOTALS, model->now, model->events, model->dropped_events,
         model->gaps, core->history_has_hole);
    ARRAY_FOR_EACH (process, &model->processes)
        save_process(model, *process);
    save_threads(model);
    ARRAY_FOR_EACH (notice, &model->notices)
        SAVE(model, text_of(*notice), CORE_NOTICE);
    MAP_FOR_EACH (entry, &model->unseen_programs)
        SAVE(model, text_of(NULL), CORE_UNSEEN, entry->key, entry->value);
    for (size_t i = 0; i < core->attached_count; i++) {
        writer.part = core->attached[i];
        if (core->parts[writer.part]->save)
            core->parts[writer.part]->save(core->states[writer.part]);
    }
    flush(&writer);
    buffer_free(&writer.block);
    buffer_free(&writer.record);
    core->writer = NULL;
}

bool model_checkpoint_counts(const struct model *model)
{
    const struct model_filter *filter = &model->filter;
    return filter->from == 0 && !filter->pid && !filter->thread && !filter->zone;
}

// A checkpoint cannot be split, so a window with an edge before it is widened or narrowed to it.
static void fit_filter(struct model *model)
{
    struct model_filter *filter = &model->filter;
    if (filter->to < model->now || (filter->from && filter->from < model->now))
        core_add_notice(model, text_of("The window has an edge among the events that the flight "
                                       "ring has overwritten; it was moved to the oldest event "
                                       "that the ring still holds."));
    bool is_filtered = filter->pid || filter->thread || filter->zone;
    filter->to = GREATER(filter->to, model->now);
    if (filter->from || is_filtered) {
        filter->from = GREATER(filter->from, model->now);
        model->in_window = false;
    }
}

static void load_totals(struct model *model, struct cursor *record)
{
    uint64_t now = cursor_number(record), events = cursor_number(record);
    model->checkpoint_time = model->now = GREATER(model->now, now);
    model->events += model_checkpoint_counts(model) ? events : 0;
    model->dropped_events += cursor_number(record);
    model->gaps += cursor_number(record);
    model->core->history_has_hole |= cursor_number(record) != 0;
    fit_filter(model);
}

static void load_core_record(struct model *model, struct cursor *record)
{
    switch (cursor_number(record)) {
    case CORE_TOTALS:
        load_totals(model, record);
        break;
    case CORE_PROCESS:
        load_process(model, record);
        break;
    case CORE_MODULE:
        load_module(model, record);
        break;
    case CORE_THREAD:
        load_thread(model, record);
        break;
    case CORE_NOTICE:
        core_add_notice(model, cursor_text(record));
        break;
    case CORE_UNSEEN: {
        uint32_t program = model_load_id(model, record, FIELD_NAME);
        core_add_unseen(model, program, cursor_number(record));
        break;
    }
    default:
        break;
    }
}

bool model_load(struct model *model, const struct block *block)
{
    struct model_core *core = model->core;
    struct cursor records = cursor_over(block->bytes, block->size), record;
    uint64_t part;
    if (core->has_applied_events)
        return false;
    while (cursor_record(&records, &part, &record)) {
        if (part == PART_CORE)
            load_core_record(model, &record);
        else if (part < PART_LIMIT && core->parts[part] && core->parts[part]->load)
            core->parts[part]->load(core->states[part], &record);
        if (record.failed)
            return false;
    }
    return !records.failed;
}

uint32_t model_load_id(const struct model *model, struct cursor *record, enum field_kind kind)
{
    uint64_t id = cursor_number(record);
    return id <= catalog_limit(model->catalog, kind) ? (uint32_t)id : 0;
}
