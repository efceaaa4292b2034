# A generator that keeps large blocks, and a thread that waits for a lock, for a golden trace.
import _thread
import time

KEPT, LOCK = [], _thread.allocate_lock()


def pages():
    for size in range(4, 7):
        yield bytes(size << 20)


def keep():
    with LOCK:
        KEPT.extend(pages())


with LOCK:
    _thread.start_new_thread(keep, ())
    time.sleep(0.05)
while len(KEPT) < 3:
    time.sleep(0.01)
