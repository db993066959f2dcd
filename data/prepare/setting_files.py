"""Applying a setting's length limit and vocabulary to cleaned trees."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import chain
from pathlib import Path
from sys import intern
from typing import NamedTuple

from treebench.data.protocols import Protocol
from treebench.data.setting import Setting
from treebench.data.treebanks.options import SPLITS, Treebank
from treebench.data.treebanks.registry import layout_of
from treebench.data.trees.lines import respelt, words_in
from treebench.data.vocabulary import UNKNOWN
from treebench.support.cache import Facts, digest_files
from treebench.support.errors import TreebenchError
from treebench.support.files import write_lines


class _Row(NamedTuple):
    number: int
    """Its place among the cleaned trees of its split."""
    line: str
    forms: list[str]


def write_setting(
    folder: Path,
    cleaned: dict[str, list[str]],
    treebank: Treebank,
    setting: Setting,
    protocol: Protocol,
) -> Facts:
    """Write each split, and beside it a `.forms` file of each tree's row number and spelling.

    In `cleaned`, an empty line stands for a tree that cleaning left out.
    """
    layout = layout_of(treebank)
    rows = {split: _rows(cleaned[split]) for split in SPLITS}
    fitting = {
        split: [row for row in rows[split] if _fits(len(row.forms), split, setting, protocol)]
        for split in SPLITS
    }
    chosen = rows if layout.is_prepared else fitting
    for split in ("train", "test") if cleaned["test"] else ("train",):
        if not chosen[split]:
            raise TreebenchError(
                f"{treebank.name} has no {split} sentence in setting {setting.name}"
            )

    words_stand = layout.is_prepared and protocol.writes_parser_words
    if words_stand:
        if setting.vocabulary_size:
            raise TreebenchError("setting.vocabulary_size: dataset=prepared replaces no words")
        seen = chain.from_iterable(row.forms for row in rows["train"])
        vocabulary = list(dict.fromkeys(chain(seen, protocol.standing_words)))
    else:
        vocabulary = _vocabulary(rows["train"], setting, protocol)
    known = frozenset(vocabulary)

    @cache
    def spell(form: str) -> str:
        if not protocol.writes_parser_words:
            return form.lower()
        return word if (word := protocol.normalise(form)) in known else UNKNOWN

    for split in SPLITS:
        lines = (row.line for row in chosen[split])
        write_lines(
            folder / split, lines if layout.is_prepared else (respelt(x, spell) for x in lines)
        )
        forms = (f"{row.number} {' '.join(row.forms)}" for row in chosen[split])
        write_lines(folder / f"{split}.forms", forms)

    digest = digest_files(folder / split for split in SPLITS)
    if not protocol.writes_parser_words:  # The files alone do not say what a parser sees.
        digest = hashlib.sha256(json.dumps([digest, vocabulary]).encode()).hexdigest()
    warnings = []
    if any(len(row.forms) > setting.max_length for row in chosen["train"]) or (
        len(chosen["dev"]) > len(fitting["dev"])
    ):
        warnings.append(
            "these files are used as they stand, but have sentences too long for "
            f"{setting.name}, which names the run; pass the setting that they were prepared in"
        )
    sizes = ", ".join(f"{len(chosen[split]):,} {split}" for split in SPLITS)
    left_out = _left_out(cleaned, rows, chosen, protocol)
    return {
        "digest": digest,
        "summary": f"{sizes} {layout.kind} (left out: {left_out})",
        "warnings": warnings,
        "vocabulary": vocabulary,
        "has_gold": bool(chosen["test"]),
    }


def _rows(lines: Iterable[str]) -> list[_Row]:
    return [
        _Row(number, line, list(map(intern, words_in(line))))
        for number, line in enumerate(lines)
        if line
    ]


def _fits(length: int, split: str, setting: Setting, protocol: Protocol) -> bool:
    if split == "train":
        return protocol.min_train_length <= length <= setting.max_length
    return split == "test" or not protocol.limits_dev or length <= setting.max_length


def _vocabulary(train: list[_Row], setting: Setting, protocol: Protocol) -> list[str]:
    """The commonest words first. Ties go to the word seen first."""
    longest = protocol.vocabulary_length or setting.max_length
    forms = Counter(chain.from_iterable(row.forms for row in train if len(row.forms) <= longest))
    counts: Counter[str] = Counter()
    for form, count in forms.items():
        counts[protocol.normalise(form)] += count
    min_count = 1 if setting.max_length == protocol.keeps_rare_words_at else protocol.min_count
    commonest = counts.most_common(setting.vocabulary_size or protocol.vocabulary_size)
    words = [word for word, count in commonest if count >= min_count]
    return list(dict.fromkeys([*words, *protocol.standing_words]))


def _left_out(
    cleaned: dict[str, list[str]],
    rows: dict[str, list[_Row]],
    chosen: dict[str, list[_Row]],
    protocol: Protocol,
) -> str:
    def too_short(train: list[_Row]) -> int:
        return sum(len(row.forms) < protocol.min_train_length for row in train)

    short = too_short(rows["train"]) - too_short(chosen["train"])
    long = sum(len(rows[split]) - len(chosen[split]) for split in SPLITS) - short
    wordless = sum(len(cleaned[split]) - len(rows[split]) for split in SPLITS)
    return (
        f"{long:,} too long, "
        + f"{short:,} too short, " * bool(short)
        + f"{wordless:,} by cleaning"
    )
