// Reads one writer's chain of chunks into its lane of the encoder. Each word of the region is read
// once, and checked before it is used.
#pragma once

#include "runtime/shared/drain/dictionary.h"
#include "runtime/shared/drain/drain.h"
#include "runtime/shared/drain/timebase.h"
#include "runtime/shared/wire/encoder.h"
#include "runtime/shared/wire/region.h"

// What all streams of a drain share.
struct transcoder {
    struct region region;
    uint64_t followed[REGION_MAX_CHUNKS / 64]; // Chunks that are some stream's current one.
    struct timebase timebase;
    struct dictionary dictionary;
    struct encoder encoder;
    struct drain_totals totals;
    struct drain_sink sink;
    int64_t cut;     // Later events stay where they are: an offset of the timebase.
    uint64_t floor;  // Earlier times, of events that were committed late, are moved up to this.
    uint64_t moves;  // Chunks finished and forks admitted.
    uint64_t faults; // Records that made no sense.
};

struct stream_id {
    uint32_t id;
    uint32_t kind;
};

// The kind of a stack whose generated code may have other names by now.
enum { STALE_STACK = UINT8_MAX };
#define FRAME_IS_GENERATED (UINT64_C(1) << 63)

// Outermost first. Each is a frame's id, or the address of generated code with FRAME_IS_GENERATED.
typedef ARRAY(uint64_t) frame_list;

// Outermost first: the ids of a stack's frames, and those of its prefixes or 0.
struct stack_path {
    ARRAY(uint32_t) frames, stacks;
};

struct stream {
    uint32_t process;
    uint32_t chunk;
    uint32_t position;
    bool awaits_admission; // It begins with a fork, which the sink has yet to hear of.
    struct {
        uint64_t ticks;
        uint32_t parent, pid;
    } fork;
    uint64_t wait_start; // In units, plus one; 0 unless the thread waits for a lock.
    struct lane *lane;
    struct buffer pending;
    ARRAY(struct stream_id) ids;
    ARRAY(uint32_t) modules;
    uint32_t pid;           // As the process sees it.
    frame_list last_places; // Of the last stack.
    struct stack_path last_path;
    size_t generated_depth;      // Of its outermost generated code, from 1; or 0.
    struct map generated_stacks; // From an id to its frame_list, if that has generated code.
};

// NULL if the chunk already belongs to a stream.
struct stream *stream_open(struct transcoder *transcoder, uint32_t chunk);
// With `reclaim`, gives its chunk back: only where the writer is dead.
void stream_close(struct transcoder *transcoder, struct stream *stream, bool reclaim);

// Moves on to the chunk that follows a full one. False if there is none.
bool stream_follow_link(const struct transcoder *transcoder, uint32_t *chunk);
// Takes the records up to the cut.
void stream_take(struct transcoder *transcoder, struct stream *stream);
// Adds a wait that has not ended, up to the floor, to the totals. A deadlock never ends.
void stream_count_open_wait(struct transcoder *transcoder, struct stream *stream);

// For stream.c: takes a record that is no event. Returns its words, or 0 if it is malformed.
size_t stream_take_definition(struct transcoder *transcoder, struct stream *stream, uint64_t head,
                              const volatile uint64_t *words, size_t available);

// Has each stack with generated code named anew, at its next use.
void stream_doubt_generated_code(struct stream *stream);
uint32_t stream_renew_stack(struct transcoder *transcoder, const struct stream *stream,
                            uint64_t local);
void stream_free_definitions(struct stream *stream);

// The frame of a return address in generated code, with the name that it has now.
uint32_t transcoder_generated_frame(struct transcoder *transcoder, uint32_t process, uint32_t pid,
                                    uint64_t address);
