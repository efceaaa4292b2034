# Four request threads share one worker, one permit or one connection. A job whose main thread
# awaits its workers is healthy, and so are workers that feed their own queue.
# Expect: -- executor => stall ask_worker query workers
# Expect: -- semaphore => stall take_permit query
# Expect: -- queue => stall take_connection query
# Expect: -- job => not stall
# Expect: -- crawler => not stall
import queue
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

WORKERS = ThreadPoolExecutor(1)
PERMITS = threading.Semaphore()
TOKENS = queue.Queue()
TOKENS.put("the only one")


def query():
    time.sleep(0.04)


def ask_worker():
    WORKERS.submit(query).result()


def take_permit():
    with PERMITS:
        query()


def take_connection():
    connection = TOKENS.get()
    query()
    TOKENS.put(connection)


def serve(handle):
    for _ in range(4):
        handle()
        time.sleep(0.005)


def crawl(_):
    for _ in range(4):
        page = TOKENS.get()
        query()
        TOKENS.put(page)
        time.sleep(0.005)


if sys.argv[1] == "job":
    for _ in range(4):
        serve(ask_worker)
else:
    handler = {"executor": ask_worker, "semaphore": take_permit, "queue": take_connection}.get(
        sys.argv[1])
    threads = [threading.Thread(target=serve if handler else crawl, args=[handler])
               for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
