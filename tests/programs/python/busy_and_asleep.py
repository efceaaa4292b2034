"""One named thread computes while another sleeps. With an argument, they go on until killed."""
import sys
import threading
import time

KEPT = []
SECONDS = 600 if sys.argv[1:] else 0.6


def compute():
    while time.thread_time() < SECONDS:
        KEPT.append(str(sum(range(20000))))


def doze():
    computer.join()


computer = threading.Thread(target=compute, name="the computing thread")
computer.start()
dozer = threading.Thread(target=doze, name="the dozing thread")
dozer.start()
print("ready", flush=True)
