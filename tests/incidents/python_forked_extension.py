# Forked workers call C through an extension. With `leak`, copy_name never frees what strdup gave.
# Expect: -- leak => steady_growth copy_name
# Expect: -- => not steady_growth churn small_reallocs invalid_free allocator_overhead
import ctypes
import os
import sys
import time

LIBC = ctypes.CDLL(None)
LIBC.strdup.restype = ctypes.c_void_p


def copy_name(frees):
    copy = ctypes.c_void_p(LIBC.strdup(b"n" * 3000))
    if frees:
        LIBC.free(copy)


def copy_key():
    LIBC.free(ctypes.c_void_p(LIBC.strdup(b"k" * 3000)))


for _ in range(2):
    if not os.fork():
        for _ in range(600):
            copy_name(not sys.argv[1:])
            copy_key()
            time.sleep(0.002)
        os._exit(0)
os.wait()
os.wait()
