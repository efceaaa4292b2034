# A program that does little but load modules, and fill and empty Python's free lists.
# Expect: -- => not steady_growth churn small_reallocs invalid_free allocator_overhead
import importlib

for name in ("argparse asyncio csv decimal email.message http.server json logging.handlers pydoc "
             "tarfile unittest urllib.request xml.dom.minidom zipfile").split():
    importlib.import_module(name)
for size in range(0, 3000, 30):
    len([(float(number), [number], {number: size}) for number in range(size)])
