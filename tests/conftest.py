import os
import tempfile

# Before torch or numpy loads: the tests run side by side, one to a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# One cache for the whole test run, and never the user's. Workers and commands inherit it.
if "TREEBENCH_CACHE" not in os.environ:
    _cache = tempfile.TemporaryDirectory(prefix="treebench-tests-")
    os.environ["TREEBENCH_CACHE"] = _cache.name
