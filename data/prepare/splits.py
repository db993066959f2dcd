"""From a treebank's files, and any plain text, to cleaned train, dev and test sets."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

from treebench.data.text import split_line, untokenised_sign
from treebench.data.treebanks.cleaning import Cleaner
from treebench.data.treebanks.dialects import Dialect
from treebench.data.treebanks.download import local_root, locate
from treebench.data.treebanks.folders import POOL, Files
from treebench.data.treebanks.layout import Splits, deal
from treebench.data.treebanks.options import Treebank
from treebench.data.treebanks.registry import layout_of
from treebench.data.treebanks.survey import survey
from treebench.data.trees.lines import words_in
from treebench.data.trees.punctuation import looks_like_punctuation
from treebench.data.trees.tree import NO_LABEL, Tree, escape
from treebench.support.errors import TreebenchError
from treebench.support.files import place, read_lines

_SAMPLE_SENTENCES = 1000


def source_files(treebank: Treebank) -> Files:
    """The tree files that are read, downloaded if need be. Empty for plain text alone."""
    layout = layout_of(treebank)
    if treebank.text and not Path(treebank.text).is_file():
        raise TreebenchError(f"dataset.text: there is no such file as {treebank.text}")
    if not layout.has_files(treebank) or _is_text_alone(treebank):
        return {}
    files = layout.find(treebank, locate(treebank))
    return {"test": files["test"]} if treebank.text and "test" in files else files


def _is_text_alone(treebank: Treebank) -> bool:
    is_unknown = treebank.layout == "custom" and not treebank.download
    return bool(treebank.text) and is_unknown and not local_root(treebank)


def clean_splits(files: Files, cleaner: Cleaner) -> tuple[Splits, list[str]]:
    """The three splits, and warnings about what was read."""
    treebank = cleaner.treebank
    layout, dialect = layout_of(treebank), Dialect(treebank)
    splits = layout.split(files, dialect, cleaner)
    warnings = dialect.warnings()
    if layout.is_surveyed(treebank) and not cleaner.annotated:
        warnings += survey(
            [line for trees in splits.values() for line, _ in trees if line], cleaner
        )
    if treebank.text:
        path = Path(treebank.text)
        # The treebank's pattern for `word-lemma` would cut the text's hyphenated words.
        plain = dataclasses.replace(cleaner.source, word_pattern=None)
        text_cleaner = Cleaner(plain, cleaner.protocol, annotated=cleaner.annotated)
        pool = list(map(text_cleaner.lines, _flat_trees(path, cleaner)))
        splits = {"test": splits.get("test", []), POOL: pool}
        sample = [words_in(line) for line, _ in pool[:_SAMPLE_SENTENCES] if line]
        if sign := untokenised_sign(sample):
            warnings.append(
                f"dataset.text looks untokenised, as in {sign[:40]!r}; put spaces around marks"
            )
    if POOL in splits:
        pool = splits.pop(POOL)
        usable = [number for number, (_, without) in enumerate(pool) if without]
        shares = {"test": treebank.test_share, "dev": treebank.dev_share}
        sizes = {s: max(1, int(shares[s] * len(usable))) for s in shares if s not in splits}
        splits |= deal(pool, usable, sizes, treebank.split_seed)
    return splits, warnings


def _flat_trees(path: Path, cleaner: Cleaner) -> Iterator[Tree]:
    """Plain text as trees without structure, so that it is cleaned just as the test set is."""
    treebank = cleaner.treebank
    mark_tag = (treebank.punctuation_tags or [NO_LABEL])[0]
    other_marks = cleaner.marks.intersection(cleaner.protocol.penn_marks)  # `$` is its own tag.
    is_empty = True
    for number, line in read_lines(path, treebank.encoding):
        words, tags = split_line(line, tagged=treebank.text_tags, place=place(path, number))
        if not treebank.text_tags:
            tags = [
                mark_tag if looks_like_punctuation(word) or word in other_marks else NO_LABEL
                for word in words
            ]
        if words:
            is_empty = False
            root = (0, len(words), "")
            yield Tree(tuple(map(escape, words)), tuple(map(escape, tags)), (root,))
    if is_empty:
        raise TreebenchError(f"{place(path, 1)}: the file holds no sentence")
