"""Preparing Keyaki in all three settings, with an empty cache."""

import os
import tempfile
from unittest import mock

from benchmarks.measure import Figure, cpu_seconds, table
from treebench.config import compose
from treebench.data.prepare.corpus import prepare
from treebench.data.treebanks.download import locate


def measure() -> list[Figure]:
    root = locate(compose(["dataset=ktb"]).treebank)
    configs = [
        compose([f"data=ktb_{setting}", f"dataset.root={root}"])
        for setting in ("len10_nopunct", "len40_nopunct", "len40_punct")
    ]
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, TREEBENCH_CACHE=cache):
        seconds = cpu_seconds(lambda: [prepare(c.treebank, c.setting, "acl2020") for c in configs])
    return [
        Figure(
            "Preparing Keyaki",
            "settings",
            3 / seconds,
            note=f"{seconds:.1f} s for all three",
        )
    ]


if __name__ == "__main__":
    print(table(measure()))
