// Finds the live thread behind each wait for a lock that is still open.
#include "tools/model/locks/state.h"
#include "tools/model/threads/threads.h"

// A chain that is longer is a circle, which is a deadlock.
enum { LONGEST_CHAIN = 64 };

// The holder of the lock that the thread waits for, or the thread that it joins; else NULL.
static const struct model_thread *awaited_by(const struct model *model,
                                             const struct model_thread *thread)
{
    const struct lock_thread *self = thread->parts[PART_LOCKS];
    uint64_t tid = 0;
    if (self && lock_thread_waits(self)) {
        const struct lock *lock = self->wait.lock;
        if (lock->holds)
            return lock->holds->holder->thread;
        tid = lock->flags & LOCK_WAS_ACQUIRED ? 0 : lock_owner_awaited_by(model, self);
    } else if (self && self->sleep.site && self->sleep.site->kind == WAIT_KIND_JOIN) {
        tid = self->sleep.partner;
    }
    return tid ? model_find_thread(model, thread->process->id, (uint32_t)tid) : NULL;
}

static const struct model_thread *root_of(const struct model *model,
                                          const struct model_thread *thread)
{
    for (unsigned length = 0; length < LONGEST_CHAIN; length++) {
        const struct model_thread *next = awaited_by(model, thread);
        if (!next)
            return thread;
        thread = next;
    }
    return NULL;
}

void lock_note_blockers(const struct lock_state *state, const struct lock_process *process)
{
    const struct model *model = state->model;
    for (const struct lock_thread *self = process->threads; self; self = self->next) {
        if (!lock_thread_waits(self) || !self->wait.counted || !model->in_window)
            continue;
        struct lock_blocker *blocker = &self->wait.site->group->blocker;
        uint64_t wait_ns = model->now - self->wait.start;
        const struct model_thread *holder = awaited_by(model, self->thread);
        const struct model_thread *root = holder ? root_of(model, holder) : NULL;
        if (root && wait_ns > blocker->wait_ns)
            *blocker =
                (struct lock_blocker){wait_ns, holder->tid, root->tid, thread_last_stack(root)};
    }
}
