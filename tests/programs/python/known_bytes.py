"""Keeps small and large objects, and drops others. Prints the bytes that each function keeps."""
import json
import os
import sys

COUNT = 30000
SMALL, LARGE = [None] * COUNT, [None] * COUNT


def keep_small(index):
    SMALL[index] = b"s" * (100 + index % 50)


def keep_large(index):
    LARGE[index] = b"l" * (1000 + index % 50)


def drop(index):
    return len(b"d" * (200 + index % 50))


def main():
    for index in range(COUNT):
        keep_small(index)
        keep_large(index)
        drop(index)


main()
print(json.dumps({"keep_small": sum(map(sys.getsizeof, SMALL)),
                  "keep_large": sum(map(sys.getsizeof, LARGE))}), flush=True)
if not sys.argv[1:]:
    os._exit(0)
