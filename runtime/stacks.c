#include "runtime/stacks.h"

#include <errno.h>

#include "runtime/heap/allocator.h"
#include "runtime/python/interpreter.h"
#include "runtime/python/stack.h"
#include "runtime/recorder.h"
#include "runtime/unwind/libunwind.h"

// Lists the walker's stack in `scratch`, outermost first, without holdup's own frames: a hook is
// in the middle of a stack where the real function calls back into the program.
static size_t list_frames(struct thread_state *thread)
{
    const struct walker *walker = &thread->walker;
    size_t count = 0;
    if (walker->marker)
        thread->scratch[count++] = walker->marker;
    for (size_t i = 1; i <= walker->depth; i++)
        if (!code_range_holds(library_code, walker->frames[i].pc))
            thread->scratch[count++] = walker->frames[i].pc;
    return count;
}

static bool make_relative(struct thread_state *thread, uint64_t *frames, size_t count)
{
    const struct module *module = NULL;
    for (size_t i = 0; i < count; i++) {
        if (frames[i] >> FRAME_MODULE_SHIFT == STREAM_INTERPRETED)
            continue;
        uintptr_t call = frames[i] - 1;
        if (!module || call < module->start || call >= module->end)
            module = modules_find(call);
        if (module && !recorder_module(thread, module))
            return false;
        frames[i] = module ? (uint64_t)module->id << FRAME_MODULE_SHIFT | (frames[i] - module->bias)
                           : frames[i] % (UINT64_C(1) << FRAME_MODULE_SHIFT);
    }
    return true;
}

static NOINLINE uint32_t define_stack(struct thread_state *thread, uint64_t hash, uintptr_t python)
{
    uint64_t count = python ? python_stack_list(thread, python) : list_frames(thread);
    if (python && !count)
        return 0;
    recorder_make_room_for_id(thread);
    uint64_t shared = 0, *frames = thread->scratch;
    while (shared < count && shared < thread->defined_depth &&
           frames[shared] == thread->defined_frames[shared])
        shared++;
    struct text added = {(const char *)(frames + shared), (count - shared) * sizeof *frames};
    memcpy(thread->defined_frames + shared, added.bytes, added.length);
    uint32_t id = 0;
    if (make_relative(thread, frames + shared, count - shared) &&
        writer_put_bytes(&thread->writer, added, true))
        id = recorder_define(thread, RECORD_STACK, hash,
                             &(uint64_t){shared | (uint64_t)thread->writer.session->pid << 32}, 1);
    thread->defined_depth = (uint32_t)(id ? count : shared);
    return id;
}

// Here, `python` is the PyThreadState whose frames belong in the stack, or 0.
ALWAYS_INLINE uint64_t with_python(struct thread_state *thread, uint64_t hash, uintptr_t python)
{
    return python ? hash_combine(hash_word(hash), python_stack_hash(thread, python)) : hash;
}

// For the stack that the walker holds.
ALWAYS_INLINE uint32_t id_of(struct thread_state *thread, uint64_t hash, uintptr_t python)
{
    hash = with_python(thread, hash, python);
    uint32_t id = id_table_follow(&thread->ids, hash);
    return LIKELY(id) ? id : define_stack(thread, hash, python);
}

static NOINLINE uint32_t identify_with_libunwind(struct thread_state *thread, uintptr_t pc,
                                                 uintptr_t sp, uintptr_t fp)
{
    uint64_t hash = 0;
    uintptr_t python = interpreter_thread();
    // Python's frames are placed by stack pointers, which libunwind does not give.
    if (python)
        walk_stack(&thread->walker, pc, sp, fp);
    // It may allocate, which would deadlock under the allocator's own lock.
    if (!this_thread.in_allocator && !code_range_holds(allocator.code, pc)) {
        int saved_errno = errno;
        struct silence before = thread_silence();
        hash = libunwind_walk(&thread->walker, pc, (void **)thread->scratch);
        thread_unsilence(before);
        errno = saved_errno;
    }
    return id_of(thread, hash ? hash : walk_stack(&thread->walker, pc, sp, fp), python);
}

NOINLINE uint32_t stacks_identify_by_walking(struct thread_state *thread, uintptr_t pc,
                                             uintptr_t sp, uintptr_t fp)
{
    if (UNLIKELY(thread->use_libunwind))
        return identify_with_libunwind(thread, pc, sp, fp);
    uintptr_t python = interpreter_thread();
    uint32_t id = id_of(thread, walk_stack(&thread->walker, pc, sp, fp), python);
    // A memo proves only the native frames.
    if (!python)
        memos_learn(&thread->memos, &thread->walker, id);
    return id;
}

uint32_t stacks_identify(struct thread_state *thread, uintptr_t pc, uintptr_t sp, uintptr_t fp)
{
    return recorder_stack_inline(thread, (struct caller){pc, sp, fp});
}

uint32_t recorder_stack_on_top(struct thread_state *thread, uint32_t depth, const uintptr_t *inner,
                               size_t count)
{
    struct walker *walker = &thread->walker;
    count = LESSER(count, walker->max_depth - depth);
    uint64_t hash = depth ? walker->frames[depth].hash : hash_word(FRAME_OFFSET_CUT);
    for (size_t i = count; i-- > 0;)
        hash = hash_combine(hash, inner[i]);
    uintptr_t python = depth ? interpreter_thread() : 0;
    hash = with_python(thread, hash, python);
    uint32_t id = id_table_find(&thread->ids, hash);
    if (id)
        return id;
    walker->marker = depth ? walker->marker : FRAME_OFFSET_CUT;
    walker->reusable = 0;
    for (walker->depth = depth; count > 0;)
        walker->frames[++walker->depth] =
            (struct stack_frame){.pc = inner[--count], .sp = walker->frames[depth].sp};
    return define_stack(thread, hash, python);
}

uint32_t recorder_stack_of(struct thread_state *thread, void *const *addresses, size_t count)
{
    return count ? id_of(thread, walk_adopt(&thread->walker, addresses, count, 0), 0) : 0;
}
