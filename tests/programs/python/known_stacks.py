"""Allocates a block of a size of its own at each of many kinds of place, and prints the tracebacks.

The output is JSON, from each block's size to its stack, innermost first.
"""
import asyncio
import functools
import json
import os
import sys
import threading
import traceback

KEPT, EXPECTED = [], {}


def note(block):
    KEPT.append(block)
    EXPECTED[sys.getsizeof(block)] = [
        [frame.name, frame.filename, frame.lineno] for frame in traceback.extract_stack()[-2::-1]]


def point():
    note(b"x" * (100003 + len(KEPT)))


def recurse(depth):
    return recurse(depth - 1) if depth else point()


def numbers():
    yield 1
    point()
    yield from map(lambda _: point(), [1])


class Service:
    def __init__(self):
        point()

    @property
    def größe(self):
        return [point() for _ in range(1)]


async def handle():
    await asyncio.sleep(0)
    point()


async def serve():
    await asyncio.gather(handle(), handle())


def fail():
    try:
        raise ValueError
    except ValueError:
        point()
    finally:
        functools.reduce(
            lambda *_:

            point(),
            [1, 2])


point()
recurse(40)
list(numbers())
# Enough for the interpreter to specialize each call, and to reuse the memory of the code objects.
for number in range(30):
    Service().größe
    exec(compile("\n" * number + f"def made{number}(): point()\nmade{number}()", f"<{number}>",
                 "exec"), {"point": point})
asyncio.run(serve())
fail()
worker = threading.Thread(target=recurse, args=[2], name="wörker 7")
worker.start()
worker.join()
child = os.fork()
if child:
    os.waitpid(child, 0)
else:
    recurse(3)
    print(json.dumps(EXPECTED))
