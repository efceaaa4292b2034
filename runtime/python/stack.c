#include "runtime/python/stack.h"

#include "runtime/pages.h"
#include "runtime/python/interpreter.h"
#include "runtime/recorder.h"
#include "runtime/shared/python/thread_name.h"

enum { PAGE = 4096 };

struct python_room {
    struct python_place place;
    struct python_frame frames[];
};

// Python's allocator is called only where frames are whole, which tracemalloc relies on too.
ALWAYS_INLINE const void *view_trusted(void *unused, uintptr_t address, size_t size)
{
    (void)unused, (void)size;
    return (const void *)address;
}

// Any other hook may come in the middle of a change, such as greenlet's switch of stacks.
static const void *view_checked(void *readable, uintptr_t address, size_t size)
{
    if (address + size < address || !readable_word(readable, address / 8 * 8))
        return NULL;
    for (uintptr_t page = address / PAGE + 1; page * PAGE < address + size; page++)
        if (!readable_word(readable, page * PAGE))
            return NULL;
    return (const void *)address;
}

ALWAYS_INLINE struct python_reader reader_of(struct thread_state *thread, python_view *view)
{
    return (struct python_reader){&interpreter.layout, interpreter.code_type, view,
                                  &thread->walker.readable};
}

ALWAYS_INLINE uint64_t key_of(uintptr_t code, uint32_t instruction, uint64_t seed)
{
    return hash_pair(code ^ seed, ((uint64_t)*interpreter_generation(code) << 32) + instruction);
}

ALWAYS_INLINE uint64_t hash_frames(struct thread_state *thread, uintptr_t state, python_view *view)
{
    const struct python_reader reader = reader_of(thread, view);
    const struct python_layout *layout = reader.layout;
    uintptr_t address = python_innermost_frame(&reader, state);
    // A sum, with a seed for each depth, so that no frame's part waits for another's.
    uint64_t hash = 0, seed = 0;
    for (uint32_t left = 2 * thread->walker.max_depth; address && left; left--) {
        const void *frame = view(reader.context, address, layout->frame.size);
        if (!frame)
            break;
        hash += key_of(python_code_of(layout, frame),
                       python_int_in(frame, layout->frame.instruction), seed += HASH_FACTOR);
        address = python_word_in(frame, layout->frame.previous);
    }
    return hash;
}

// Returns how many frames are in the thread's room, or SIZE_MAX if there is no memory for one.
static size_t list_frames(struct thread_state *thread, const struct python_reader *reader,
                          uintptr_t state)
{
    if (!thread->python_room)
        thread->python_room =
            pages_map(sizeof(struct python_room) + thread->capacity * sizeof(struct python_frame));
    return thread->python_room ? python_list_frames(reader, state, thread->python_room->frames,
                                                    thread->walker.max_depth)
                               : SIZE_MAX;
}

static COLD void note_name(struct thread_state *thread, uintptr_t state)
{
    const struct python_reader reader = reader_of(thread, view_checked);
    size_t count = list_frames(thread, &reader, state);
    if (!count || count == SIZE_MAX)
        return;
    struct python_room *room = thread->python_room;
    struct text name = python_thread_name(&reader, &room->frames[count - 1], &room->place);
    uint32_t hash = (uint32_t)hash_bytes(thread->stamp, name.bytes, name.length);
    if (!name.length || hash == this_thread.python_name)
        return;
    this_thread.python_name = hash;
    recorder_emit(thread, &(struct event){.type = EVENT_THREAD_NAME,
                                          .detail = NAME_FROM_API,
                                          .thread_name = {this_thread.tid, &name}});
}

uint64_t python_stack_hash(struct thread_state *thread, uintptr_t state)
{
    // Ever more rarely, but for good: a thread can be renamed.
    uint16_t count = this_thread.python_stacks++;
    if (UNLIKELY(!(count & (count - 1))))
        note_name(thread, state);
    return this_thread.in_python_allocator ? hash_frames(thread, state, view_trusted)
                                           : hash_frames(thread, state, view_checked);
}

// The location's id in `*id`, or 0 for a frame that is left out. False after a loss.
static bool locate(struct thread_state *thread, const struct python_reader *reader,
                   const struct python_frame *frame, uint32_t *id)
{
    uint64_t key = hash_word(key_of(frame->code, frame->instruction, HASH_FACTOR));
    struct python_place *place = &thread->python_room->place;
    *id = id_table_find(&thread->ids, key);
    if (*id || !python_describe(reader, frame, key_of(frame->code, 0, HASH_FACTOR), place))
        return true;
    *id = recorder_define_location(thread, key,
                                   &(struct location_text){place->qualified_name, place->function,
                                                           place->file, place->line,
                                                           place->enters_with});
    return *id != 0;
}

size_t python_stack_list(struct thread_state *thread, uintptr_t state)
{
    const struct walker *walker = &thread->walker;
    const struct python_reader reader =
        reader_of(thread, this_thread.in_python_allocator ? view_trusted : view_checked);
    size_t count = list_frames(thread, &reader, state);
    if (count == SIZE_MAX)
        return 0;
    const struct python_frame *frame = thread->python_room->frames, *last = frame + count;

    // From the inside, and so from the end, because it is the outer frames that may not fit.
    uint64_t *const end = thread->scratch + walker->max_depth + 1, *next = end;
    const struct stack_frame *const root = walker->frames, *native = root + walker->depth;
    const struct code_range own = library_code;
    for (uint64_t *const full = thread->scratch + 1;; frame++) {
        uintptr_t anchor = frame < last ? frame->anchor : UINTPTR_MAX;
        for (; native > root && next > full &&
               (frame == last || (native->sp && anchor >= native[-1].sp));
             native--)
            if (LIKELY(!code_range_holds(own, native->pc)))
                *--next = native->pc;
        if (frame == last || next == full)
            break;
        uint32_t id;
        if (!locate(thread, &reader, frame, &id))
            return 0;
        if (id)
            *--next = (uint64_t)STREAM_INTERPRETED << FRAME_MODULE_SHIFT | id;
    }
    if (native > root || frame < last || walker->marker)
        *--next = native > root || frame < last ? FRAME_OFFSET_TOO_DEEP : walker->marker;
    memmove(thread->scratch, next, (size_t)(end - next) * sizeof *next);
    return (size_t)(end - next);
}
