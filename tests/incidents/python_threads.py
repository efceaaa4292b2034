# Workers take jobs from a queue, and count them under a lock. They are idle most of the time. With
# `slow`, flush sleeps while it holds that lock. With `compute`, the jobs fight for the GIL.
# Expect: -- => not hot_lock long_hold stall wait_chain
# Expect: --mode light -- => not hot_lock long_hold stall wait_chain
# Expect: -- slow => long_hold flush
# Expect: --mode light -- slow => long_hold flush
# Expect: -- compute => hot_lock|long_hold GIL crunch
# Expect: --mode light -- compute => hot_lock|long_hold GIL crunch
import queue
import sys
import threading
import time

JOBS, LOCK, COUNTS = queue.Queue(), threading.Lock(), [0]
END = time.time() + 2


def crunch():
    while time.time() < END:
        sum(range(200))


def work():
    while JOBS.get():
        if "compute" in sys.argv:
            crunch()
        with LOCK:
            COUNTS[0] += 1


def flush():
    with LOCK:
        COUNTS[0] = 0
        if "slow" in sys.argv:
            time.sleep(0.08)


def flush_often():
    while time.time() < END:
        flush()
        time.sleep(0.05)


threads = [threading.Thread(target=target) for target in [work] * 4 + [flush_often]]
for thread in threads:
    thread.start()
while time.time() < END:
    JOBS.put(True)
    time.sleep(0.005)
for thread in threads:
    JOBS.put(False)
