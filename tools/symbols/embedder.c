#include "tools/symbols/embedder.h"

#include <pthread.h>
#include <time.h>

#include "runtime/shared/base/background.h"
#include "runtime/shared/base/hash.h"
#include "runtime/shared/base/memory.h"
#include "runtime/shared/wire/clock.h"
#include "tools/symbols/files/binary.h"
#include "tools/symbols/files/loaded.h"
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
    const struct catalog *catalog;
    struct catalog_counts done;
    struct search search;
    struct map binaries; // By module.
    struct stored_writer writer;
    source_chain chain;
};

struct embedder {
    struct naming naming;
    uint64_t start_realtime_ns;
    struct map nameless; // By a hash of the pid and the address.
    perf_map_copies maps;
    pthread_t worker;
    bool has_worker;
    // The mutex guards changes to the members below, so a fork finds them whole.
    pthread_cond_t changed;
    struct catalog *catalog;
    struct catalog_counts published;
    block_list definitions, names;
    ARRAY(struct whereabouts {
        pid_t entry;
        uint64_t start;
    })
    mappings; // By module.
    bool busy, stopping;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t fork_handlers_once = PTHREAD_ONCE_INIT;

static void lock(void)
{
    pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

// Unlike glibc's, AddressSanitizer's allocator stays locked in a child if the worker was inside it.
#ifdef __SANITIZE_ADDRESS__
enum { FORK_WAITS_FOR_WORKER = true };
#else
enum { FORK_WAITS_FOR_WORKER = false };
#endif
static pthread_mutex_t naming_mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock_naming(void)
{
    if (FORK_WAITS_FOR_WORKER)
        pthread_mutex_lock(&naming_mutex);
}

static void unlock_naming(void)
{
    if (FORK_WAITS_FOR_WORKER)
        pthread_mutex_unlock(&naming_mutex);
}

static void add_fork_handlers(void)
{
    pthread_atfork(lock, unlock, unlock);
    pthread_atfork(lock_naming, unlock_naming, unlock_naming); // The later one prepares first.
}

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

static void take_from_process(struct embedder *embedder, uint32_t module, struct binary *binary)
{
    lock();
    struct whereabouts place = module < embedder->mappings.count ? embedder->mappings.items[module]
                                                                 : (struct whereabouts){0};
    unlock();
    if (place.entry)
        binary_adopt(binary, loaded_file_open(place.entry, place.start));
}

// NULL for holdup's own library, whose frames no report shows.
static struct binary *binary_of(struct embedder *embedder, uint32_t id)
{
    struct naming *naming = &embedder->naming;
    struct binary *binary = map_get_pointer(&naming->binaries, id);
    struct catalog_module module = catalog_module(naming->catalog, id);
    if (binary || !module.path || module_is_holdup(module.path))
        return binary;
    if (naming->binaries.count >= MAX_OPEN_BINARIES)
        close_binaries(naming);
    binary = binary_open(&naming->search, module, (struct fingerprint){0});
    if (!binary->files.binary.path && (module.path[0] == '/' || strstr(module.path, "-vdso.")))
        take_from_process(embedder, id, binary);
    map_put_pointer(&naming->binaries, id, binary);
    return binary;
}

static void publish(struct embedder *embedder, size_t least_size)
{
    if (embedder->naming.writer.block.size < least_size)
        return;
    struct buffer block = stored_take_block(&embedder->naming.writer);
    lock();
    *ARRAY_ADD(&embedder->names) = block;
    embedder->published = embedder->naming.done;
    unlock();
}

static void name_variables(struct embedder *embedder, uint32_t module)
{
    struct naming *naming = &embedder->naming;
    struct binary *binary = binary_of(embedder, module);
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
    struct binary *binary = frame.module ? binary_of(embedder, frame.module) : NULL;
    if (!binary)
        return;
    binary_find_call(binary, frame.offset, &naming->chain);
    if (naming->chain.count)
        stored_put_frame(&naming->writer, id, &naming->chain);
    publish(embedder, FULL_BLOCK_BYTES);
}

static void take_definitions(struct embedder *embedder)
{
    ARRAY_FOR_EACH (bytes, &embedder->definitions) {
        struct block block = {
            .kind = BLOCK_DEFINITIONS, .bytes = bytes->bytes, .size = bytes->size};
        catalog_add(embedder->catalog, &block);
    }
    free_blocks(&embedder->definitions);
}

static void name_new_definitions(struct embedder *embedder)
{
    struct naming *naming = &embedder->naming;
    struct catalog_counts counts = catalog_counts(naming->catalog);
    for (; naming->done.modules < counts.modules; naming->done.modules++)
        name_variables(embedder, naming->done.modules + 1);
    for (; naming->done.frames < counts.frames; naming->done.frames++)
        name_frame(embedder, naming->done.frames + 1);
    publish(embedder, 1);
}

static void *work(void *context)
{
    struct embedder *embedder = context;
    lock();
    while (!embedder->stopping) {
        if (!embedder->busy) {
            pthread_cond_wait(&embedder->changed, &mutex);
            continue;
        }
        take_definitions(embedder);
        unlock();
        lock_naming();
        name_new_definitions(embedder);
        unlock_naming();
        lock();
        embedder->busy = embedder->definitions.count > 0;
        pthread_cond_broadcast(&embedder->changed);
    }
    unlock();
    return NULL;
}

static void begin_naming(struct embedder *embedder)
{
    embedder->naming = (struct naming){
        .catalog = embedder->catalog,
        .done = embedder->published,
        .search = {.options.offline = true, .start_realtime_ns = embedder->start_realtime_ns},
    };
}

struct embedder *embedder_create(void)
{
    struct embedder *embedder = memory_zeroed(1, sizeof *embedder);
    embedder->catalog = catalog_create();
    embedder->start_realtime_ns = kernel_clock_ns(CLOCK_REALTIME);
    begin_naming(embedder);
    pthread_once(&fork_handlers_once, add_fork_handlers);
    pthread_cond_init(&embedder->changed, NULL);
    return embedder;
}

void embedder_destroy(struct embedder *embedder)
{
    lock();
    embedder->stopping = true;
    pthread_cond_broadcast(&embedder->changed);
    unlock();
    if (embedder->has_worker)
        pthread_join(embedder->worker, NULL);
    struct naming *naming = &embedder->naming;
    close_binaries(naming);
    catalog_destroy(embedder->catalog);
    name_pool_free(&naming->search.pool);
    ARRAY_FREE(&naming->chain);
    map_free(&embedder->nameless);
    perf_map_copies_free(&embedder->maps);
    ARRAY_FREE(&embedder->mappings);
    free_blocks(&embedder->definitions);
    free_blocks(&embedder->names);
    free(embedder);
}

void embedder_after_fork(struct embedder *embedder)
{
    pthread_cond_init(&embedder->changed, NULL);
    embedder->has_worker = false;
    if (!embedder->busy)
        return;
    begin_naming(embedder); // What the worker was changing cannot even be freed.
    embedder->has_worker = background_start(&embedder->worker, work, embedder) == 0;
}

void embedder_add_definitions(struct embedder *embedder, const struct block *block)
{
    if (!embedder->has_worker)
        embedder->has_worker = background_start(&embedder->worker, work, embedder) == 0;
    lock();
    buffer_append(ARRAY_ADD(&embedder->definitions), block->bytes, block->size);
    embedder->busy = true;
    pthread_cond_broadcast(&embedder->changed);
    unlock();
}

void embedder_add_mapping(struct embedder *embedder, uint32_t module, pid_t entry, uint64_t start)
{
    lock();
    ARRAY_EXTEND(&embedder->mappings, (size_t)module + 1);
    embedder->mappings.items[module] = (struct whereabouts){entry, start};
    unlock();
}

void embedder_copy_map(struct embedder *embedder, uint32_t pid, uint64_t start_ticks,
                       int descriptor)
{
    perf_map_copies_put(&embedder->maps, pid, start_ticks, descriptor);
}

void embedder_leave_nameless(struct embedder *embedder, uint32_t pid, uint64_t return_address)
{
    map_put(&embedder->nameless, hash_combine(hash_word(pid), return_address), true);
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
    lock();
    while (*position < embedder->names.count) {
        struct buffer block = embedder->names.items[(*position)++];
        unlock();
        emit_block(&block, emit, context);
        lock();
    }
    unlock();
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
    struct search search = {.start_realtime_ns = embedder->start_realtime_ns};
    struct perf_maps maps = {.copies = &embedder->maps, .latest_ns = UINT64_MAX};
    for (uint32_t id = naming->done.frames; id > 0; id--) {
        struct catalog_frame frame = catalog_frame(naming->catalog, id);
        if (frame.kind != FRAME_GENERATED || frame.location)
            continue;
        struct source_frame source = {.function = perf_maps_find_call(&maps, &search, frame)};
        // An empty chain also keeps reports from asking the map.
        bool is_nameless =
            map_get(&embedder->nameless, hash_combine(hash_word(frame.pid), frame.offset));
        if (source.function || is_nameless)
            stored_put_frame(&naming->writer, id, &(source_chain){&source, !is_nameless, 1});
        if (naming->writer.block.size >= FULL_BLOCK_BYTES)
            emit_and_empty(&naming->writer, emit, context);
    }
    emit_and_empty(&naming->writer, emit, context);
    perf_maps_free(&maps);
    name_pool_free(&search.pool);
}

void embedder_emit_rest(struct embedder *embedder, size_t *position, embedder_sink *emit,
                        void *context)
{
    if (!embedder->has_worker) {
        take_definitions(embedder);
        name_new_definitions(embedder);
        embedder->busy = false;
    }
    lock();
    while (embedder->busy)
        pthread_cond_wait(&embedder->changed, &mutex);
    unlock();
    embedder_emit_ready(embedder, position, emit, context);
    emit_generated_code(embedder, emit, context);
}
