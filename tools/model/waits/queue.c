// The sleepers of one object.
#include "tools/model/locks/state.h"

// Only a checkpoint brings sleepers out of order.
void wait_queue_join(struct wait_queue *queue, struct lock_thread *self)
{
    struct object_wait *wait = &self->sleep;
    wait->queue = queue;
    wait->next = NULL;
    wait->previous = queue->last;
    while (wait->previous && wait->previous->sleep.start > wait->start) {
        wait->next = wait->previous;
        wait->previous = wait->previous->sleep.previous;
    }
    *(wait->previous ? &wait->previous->sleep.next : &queue->first) = self;
    *(wait->next ? &wait->next->sleep.previous : &queue->last) = self;
}

void wait_queue_leave(struct lock_thread *self)
{
    struct object_wait *wait = &self->sleep;
    if (!wait->queue)
        return;
    *(wait->previous ? &wait->previous->sleep.next : &wait->queue->first) = wait->next;
    *(wait->next ? &wait->next->sleep.previous : &wait->queue->last) = wait->previous;
    wait->queue = NULL;
}

void wait_queue_free(struct wait_queue *queue)
{
    while (queue && queue->first)
        wait_queue_leave(queue->first);
    free(queue);
}

void wait_set_wake(struct lock_thread *self, const struct wake *wake)
{
    self->process->signalled -= lock_thread_is_signalled(self);
    self->sleep.wake = *wake;
    self->process->signalled += lock_thread_is_signalled(self);
}
