# An asyncio service streams each reply from a generator. With `leak`, audit keeps every request.
# Otherwise its history has a bound, which it soon reaches.
# Expect: -- leak => steady_growth audit
# Expect: --mode light --sample-bytes 16K -- leak => steady_growth audit
# Expect: -- => not steady_growth churn small_reallocs invalid_free allocator_overhead
import asyncio
import collections
import json
import sys
import time

HISTORY = collections.deque(maxlen=None if sys.argv[1:] else 20)


def audit(request):
    HISTORY.append(request.ljust(400))


def chunks(request):
    for number in range(5):
        yield json.dumps({"request": request, "part": number})


async def handle(request):
    await asyncio.sleep(0.002)
    audit(request)
    return "".join(chunks(request))


async def serve():
    end, number = time.time() + 2, 0
    while time.time() < end:
        number += 1
        await asyncio.gather(*(handle(f"request {number}.{client}") for client in range(8)))


asyncio.run(serve())
