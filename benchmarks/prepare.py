"""Preparing Keyaki, IcePaHC and plain text, each with an empty cache."""

import os
import random
import tempfile
from pathlib import Path
from unittest import mock

from benchmarks.measure import Figure, cpu_seconds, table
from treebench.config import compose
from treebench.data.treebanks.download import locate

TEXT_LINES = 100_000


def measure() -> list[Figure]:
    keyaki, icepahc = (
        f"dataset.root={locate(compose([f'dataset={name}']).treebank)}"
        for name in ("ktb", "icepahc")
    )
    settings = "len10_nopunct", "len40_nopunct", "len40_punct"
    kim = "protocol=kim2019", "setting=len40_nopunct"
    with tempfile.TemporaryDirectory() as folder:
        text = _write_text(Path(folder, "text.txt"))
        return [
            _figure("Keyaki", *([f"data=ktb_{setting}", keyaki] for setting in settings)),
            _figure("IcePaHC", ["dataset=icepahc", icepahc, *kim]),
            _figure(f"{TEXT_LINES:,} lines", ["dataset=custom", f"dataset.text={text}", *kim]),
        ]


def _figure(name: str, *settings: list[str]) -> Figure:
    configs = [compose(overrides) for overrides in settings]
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, TREEBENCH_CACHE=cache):
        seconds = cpu_seconds(lambda: [config.corpus() for config in configs])
    note = f"{seconds:.1f} s for {len(configs)}"
    return Figure(f"Preparing {name}", "settings", len(configs) / seconds, note=note)


def _write_text(path: Path) -> Path:
    """Sentences of 5 to 35 words, drawn from 50,000 by Zipf's law, with a comma and a full stop."""
    rng = random.Random(0)
    ranks = range(1, 50_001)
    words = rng.choices([f"w{rank:x}" for rank in ranks], [1 / rank for rank in ranks], k=10**6)
    with path.open("w") as file:
        for _ in range(TEXT_LINES):
            start, length = rng.randrange(len(words) - 35), rng.randint(5, 35)
            tokens = words[start : start + length]
            print(*tokens[:3], ",", *tokens[3:], ".", file=file)
    return path


if __name__ == "__main__":
    print(table(measure()))
