# Python's locks, queues and events are all semaphores. Handlers wait for a Lock behind checkpoint;
# with "idle", an executor and a queue's consumer only wait for work.
# Expect: -- busy => long_hold checkpoint
# Expect: -- idle => not long_hold hot_lock stall
import queue
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

LOCK = threading.Lock()
RESULTS = queue.Queue()


def checkpoint():
    with LOCK:
        time.sleep(0.06)


def handle(number):
    with LOCK:
        RESULTS.put(number)


def consume():
    while RESULTS.get() is not None:
        pass


consumer = threading.Thread(target=consume)
consumer.start()
with ThreadPoolExecutor(4) as executor:
    for number in range(30):
        if sys.argv[1] == "busy" and number % 3 == 0:
            executor.submit(checkpoint)
        executor.submit(handle, number)
        time.sleep(0.03)
RESULTS.put(None)
consumer.join()
