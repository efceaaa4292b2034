#include "tools/symbols/embedder.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>

#include "runtime/base/memory.h"
#include "tools/symbols/files/binary.h"
#include "tools/symbols/files/perf_map.h"
#include "tools/symbols/names/demangle.h"
#include "tools/symbols/names/wrappers.h"
#include "tools/symbols/stored.h"

enum {
    FULL_BLOCK_BYTES = 4 << 20,
    // A build or a test run starts thousands of programs, whose tables must not all stay in memory.
    MAX_OPEN_BINARIES = 256,
};

typedef ARRAY(struct buffer) block_list;

// The worker's own; the caller's while the worker is idle.
struct naming {
    struct catalog *catalog;
    struct catalog_counts done;
    struct search search;
    struct map binaries; // By module.
    struct stored_writer writer;
    source_chain chain;
    ARRAY(uint32_t) generated_frames;
};

struct embedder {
    struct naming naming;
    struct map pids;
    pthread_t worker;
    bool has_worker;
    pthread_mutex_t mutex; // Guards the members below.
    pthread_cond_t changed;
    block_list definitions, names;
    bool busy, stopping;
};

static void free_blocks(block_list *blocks)
{
    ARRAY_FOR_EACH (block, blocks)
        buffer_free(block);
    ARRAY_FREE(blocks);
}

static void close_binaries(struct naming *naming)
{
    MAP_FOR_EACH (entry, &naming->binaries)
        binary_close(map_get_pointer(&naming->binaries, entry->key));
    map_free(&naming->binaries);
}

// NULL for holdup's own library, whose frames no report shows.
static struct binary *binary_of(struct naming *naming, uint32_t id)
{
    struct binary *binary = map_get_pointer(&naming->binaries, id);
    struct catalog_module module = catalog_module(naming->catalog, id);
    if (binary || !module.path || module_is_holdup(module.path))
        return binary;
    if (naming->binaries.count >= MAX_OPEN_BINARIES)
        close_binaries(naming);
    binary = binary_open(&naming->search, module, (struct fingerprint){0});
    map_put_pointer(&naming->binaries, id, binary);
    return binary;
}

static void publish(struct embedder *embedder, size_t least_size)
{
    if (embedder->naming.writer.block.size < least_size)
        return;
    struct buffer block = stored_take_block(&embedder->naming.writer);
    pthread_mutex_lock(&embedder->mutex);
    *ARRAY_ADD(&embedder->names) = block;
    pthread_mutex_unlock(&embedder->mutex);
}

static void name_variables(struct embedder *embedder, uint32_t module)
{
    struct naming *naming = &embedder->naming;
    struct binary *binary = binary_of(naming, module);
    if (!binary)
        return;
    struct ranges *variables = binary_variables(binary);
    if (binary->files.debug.path)
        stored_put_module(&naming->writer, module, binary->files.fingerprint);
    ranges_sort(variables);
    ARRAY_FOR_EACH (variable, &variables->all) {
        if (symbol_table_find(variables, variable->start) != variable)
            continue; // An alias.
        const char *name = demangle_or_keep(&naming->search.pool, variable->value);
        stored_put_variable(&naming->writer, module, variable, name);
        publish(embedder, FULL_BLOCK_BYTES);
    }
}

static void name_frame(struct embedder *embedder, uint32_t id)
{
    struct naming *naming = &embedder->naming;
    struct catalog_frame frame = catalog_frame(naming->catalog, id);
    if (!frame.module && frame.offset > FRAME_OFFSET_TOO_DEEP)
        *ARRAY_ADD(&naming->generated_frames) = id;
    struct binary *binary = frame.module ? binary_of(naming, frame.module) : NULL;
    if (!binary)
        return;
    binary_find_call(binary, frame.offset, &naming->chain);
    if (naming->chain.count)
        stored_put_frame(&naming->writer, id, &naming->chain);
    publish(embedder, FULL_BLOCK_BYTES);
}

static void name_definitions(struct embedder *embedder, block_list *definitions)
{
    struct naming *naming = &embedder->naming;
    ARRAY_FOR_EACH (bytes, definitions) {
        struct block block = {.kind = BLOCK_DEFINITIONS, .bytes = bytes->bytes, .size = bytes->size};
        catalog_add(naming->catalog, &block);
    }
    free_blocks(definitions);
    struct catalog_counts counts = catalog_counts(naming->catalog);
    while (naming->done.modules < counts.modules)
        name_variables(embedder, ++naming->done.modules);
    while (naming->done.frames < counts.frames)
        name_frame(embedder, ++naming->done.frames);
    publish(embedder, 1);
}

static void *work(void *context)
{
    struct embedder *embedder = context;
    pthread_mutex_lock(&embedder->mutex);
    while (!embedder->stopping) {
        if (!embedder->definitions.count) {
            embedder->busy = false;
            pthread_cond_broadcast(&embedder->changed);
            pthread_cond_wait(&embedder->changed, &embedder->mutex);
            continue;
        }
        block_list definitions = embedder->definitions;
        embedder->definitions = (block_list){0};
        pthread_mutex_unlock(&embedder->mutex);
        name_definitions(embedder, &definitions);
        pthread_mutex_lock(&embedder->mutex);
    }
    pthread_mutex_unlock(&embedder->mutex);
    return NULL;
}

static bool start_worker(struct embedder *embedder)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    bool started = pthread_create(&embedder->worker, NULL, work, embedder) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return started;
}

struct embedder *embedder_create(void)
{
    struct embedder *embedder = memory_zeroed(1, sizeof *embedder);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    embedder->naming.catalog = catalog_create();
    embedder->naming.search.options.offline = true;
    embedder->naming.search.start_realtime_ns = timespec_nanoseconds(now);
    pthread_mutex_init(&embedder->mutex, NULL);
    pthread_cond_init(&embedder->changed, NULL);
    return embedder;
}

void embedder_destroy(struct embedder *embedder)
{
    pthread_mutex_lock(&embedder->mutex);
    embedder->stopping = true;
    pthread_cond_broadcast(&embedder->changed);
    pthread_mutex_unlock(&embedder->mutex);
    if (embedder->has_worker)
        pthread_join(embedder->worker, NULL);
    struct naming *naming = &embedder->naming;
    close_binaries(naming);
    catalog_destroy(naming->catalog);
    name_pool_free(&naming->search.pool);
    ARRAY_FREE(&naming->chain);
    ARRAY_FREE(&naming->generated_frames);
    map_free(&embedder->pids);
    free_blocks(&embedder->definitions);
    free_blocks(&embedder->names);
    free(embedder);
}

void embedder_add_definitions(struct embedder *embedder, const struct block *block)
{
    if (!embedder->has_worker)
        embedder->has_worker = start_worker(embedder);
    pthread_mutex_lock(&embedder->mutex);
    buffer_append(ARRAY_ADD(&embedder->definitions), block->bytes, block->size);
    embedder->busy = embedder->has_worker;
    pthread_cond_broadcast(&embedder->changed);
    pthread_mutex_unlock(&embedder->mutex);
}

void embedder_add_process(struct embedder *embedder, uint32_t pid)
{
    map_put(&embedder->pids, pid, true);
}

static void emit_block(const struct buffer *bytes, embedder_sink *emit, void *context)
{
    if (bytes->size && bytes->size <= MAX_BLOCK_BYTES)
        emit(context,
             &(struct block){.kind = BLOCK_SYMBOLS, .bytes = bytes->bytes, .size = bytes->size});
}

void embedder_emit_ready(struct embedder *embedder, size_t *position, embedder_sink *emit,
                         void *context)
{
    pthread_mutex_lock(&embedder->mutex);
    while (*position < embedder->names.count)
        emit_block(&embedder->names.items[(*position)++], emit, context);
    pthread_mutex_unlock(&embedder->mutex);
}

bool embedder_is_idle(struct embedder *embedder)
{
    pthread_mutex_lock(&embedder->mutex);
    bool idle = !embedder->busy;
    pthread_mutex_unlock(&embedder->mutex);
    return idle;
}

static void emit_and_empty(struct stored_writer *writer, embedder_sink *emit, void *context)
{
    struct buffer block = stored_take_block(writer);
    emit_block(&block, emit, context);
    buffer_free(&block);
}

// The maps are read last, because a program may write its own long after the code has run.
static void emit_generated_code(struct embedder *embedder, embedder_sink *emit, void *context)
{
    struct naming *naming = &embedder->naming;
    struct name_pool pool = {0};
    struct ranges code = {0};
    MAP_FOR_EACH (entry, &embedder->pids)
        perf_map_read(&code, &pool, PERF_MAP_DIRECTORY, (uint32_t)entry->key,
                      naming->search.start_realtime_ns, UINT64_MAX);
    ARRAY_FOR_EACH (id, &naming->generated_frames) {
        uint64_t address = catalog_frame(naming->catalog, *id).offset;
        struct source_frame source = {.function = perf_map_find_call(&code, address)};
        if (source.function)
            stored_put_frame(&naming->writer, *id, &(source_chain){&source, 1, 1});
        if (naming->writer.block.size >= FULL_BLOCK_BYTES)
            emit_and_empty(&naming->writer, emit, context);
    }
    emit_and_empty(&naming->writer, emit, context);
    ranges_free(&code);
    name_pool_free(&pool);
}

void embedder_emit_rest(struct embedder *embedder, size_t *position, embedder_sink *emit,
                        void *context)
{
    if (!embedder->has_worker)
        name_definitions(embedder, &embedder->definitions);
    pthread_mutex_lock(&embedder->mutex);
    while (embedder->busy)
        pthread_cond_wait(&embedder->changed, &embedder->mutex);
    pthread_mutex_unlock(&embedder->mutex);
    embedder_emit_ready(embedder, position, emit, context);
    if (embedder->naming.generated_frames.count)
        emit_generated_code(embedder, emit, context);
}
