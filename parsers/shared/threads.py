"""Sharing compiled work among threads, with the results in order."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from treebench.support.cores import default_threads

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int | None, most: int
) -> Iterator[Result]:
    """`map(work, items)` on the run's `threads`, or the job's cores, but on no more than `most`."""
    count = min(threads or default_threads(), most, len(items))
    if count <= 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(count)
    try:
        try:
            results = pool.map(work, items)
        except RuntimeError as error:
            # This is how Python reports that there is no room for a thread's stack.
            raise MemoryError(f"{error}; try threads=1") from None
        yield from results
    finally:
        pool.shutdown(cancel_futures=True)
