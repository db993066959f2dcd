"""Applying a setting's length limit and vocabulary to cleaned trees."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from itertools import compress, starmap
from operator import not_
from pathlib import Path

from treebench.data.protocols import Protocol
from treebench.data.setting import Setting
from treebench.data.tokens import count_tokens, surprising_forms
from treebench.data.treebanks.options import SPLITS, Treebank
from treebench.data.treebanks.registry import layout_of
from treebench.data.vocabulary import UNKNOWN
from treebench.support.cache import Facts, cached_lines, digest_files
from treebench.support.errors import TreebenchError
from treebench.support.files import write_lines


def write_setting(
    folder: Path, cleaned: Path, treebank: Treebank, setting: Setting, protocol: Protocol
) -> Facts:
    """Write each split, and beside it a `.forms` file of each tree's row number and tokens.

    In the files of the folder `cleaned`, an empty line stands for a tree that was left out.
    """
    layout = layout_of(treebank)
    forms = {split: list(cached_lines(cleaned / f"{split}.forms")) for split in SPLITS}
    lengths = {s: [line.count(" ") + 1 if line else 0 for line in forms[s]] for s in SPLITS}
    chosen = {s: [_fits(length, s, setting, protocol) for length in lengths[s]] for s in SPLITS}
    if layout.is_prepared:
        _check_as_it_stands(lengths, setting, protocol)
        chosen = {split: [True] * len(lengths[split]) for split in SPLITS}
    for split in ("train", "test") if lengths["test"] else ("train",):
        if not any(chosen[split]):
            raise TreebenchError(
                f"{treebank.name} has no {split} sentence in setting {setting.name}"
            )

    words_stand = layout.is_prepared and protocol.writes_parser_words
    longest = protocol.vocabulary_length or setting.max_length
    is_counted = [length <= longest for length in lengths["train"]]
    counts = count_tokens(compress(forms["train"], is_counted))
    if words_stand:
        vocabulary = list(dict.fromkeys([*counts, *protocol.standing_words]))
    else:
        vocabulary = _vocabulary(counts, setting, protocol)
    counts.update(count_tokens(compress(forms["train"], map(not_, is_counted))))
    marks = count_tokens(cached_lines(cleaned / "train.marks"))
    if not setting.punctuation:
        counts.update(marks)
    spell = parser_word(protocol, vocabulary)

    def written(template: str, line: str) -> str:
        if layout.is_prepared:
            return template % tuple(line.split(" "))
        if not protocol.writes_parser_words:
            return template % tuple(line.lower().split(" "))
        return template % tuple(map(spell, line.split(" ")))

    for split in SPLITS:
        trees = zip(cached_lines(cleaned / split), forms[split], strict=True)
        write_lines(folder / split, starmap(written, compress(trees, chosen[split])))
        rows = compress(enumerate(forms[split]), chosen[split])
        write_lines(folder / f"{split}.forms", (f"{number} {line}" for number, line in rows))

    digest = digest_files(folder / split for split in SPLITS)
    if not protocol.writes_parser_words:  # The files alone do not say what a parser sees.
        digest = hashlib.sha256(json.dumps([digest, vocabulary]).encode()).hexdigest()
    tested = Counter(map(str.lower, compress(forms["test"], chosen["test"])))
    in_train = tested.keys() & map(str.lower, compress(forms["train"], chosen["train"]))
    test_in_train = sum(tested[sentence] for sentence in in_train)
    return {
        "digest": digest,
        "summary": _summary(lengths, chosen, protocol, layout.kind, test_in_train),
        "vocabulary": vocabulary,
        "known_marks": surprising_forms(counts, marks),
        "has_gold": any(chosen["test"]),
        "test_in_train": test_in_train,
    }


def parser_word(protocol: Protocol, vocabulary: Iterable[str]) -> Callable[[str], str]:
    """The function from a token as it is spelt to the word that a parser sees."""
    known = {word: word for word in vocabulary}
    return cache(lambda form: known.get(protocol.normalise(form), UNKNOWN))


def _fits(length: int, split: str, setting: Setting, protocol: Protocol) -> bool:
    if split == "train":
        return protocol.min_train_length <= length <= setting.max_length
    is_limited = split == "dev" and protocol.limits_dev
    return length > 0 and not (is_limited and length > setting.max_length)


def _check_as_it_stands(
    lengths: dict[str, list[int]], setting: Setting, protocol: Protocol
) -> None:
    """Refuse a setting that is untrue of prepared files, from which nothing is removed."""
    if setting.vocabulary_size and protocol.writes_parser_words:
        raise TreebenchError("setting.vocabulary_size: dataset=prepared replaces no words")
    longest = max(lengths["train"] + (lengths["dev"] if protocol.limits_dev else []))
    if longest > setting.max_length:
        raise TreebenchError(
            f"dataset=prepared uses its files as they stand, and they have sentences of {longest} "
            f"tokens, too long for {setting.name}; pass the setting that they were prepared in, "
            f"such as setting={setting.name.replace(str(setting.max_length), str(longest))}"
        )


def _vocabulary(forms: Counter[str], setting: Setting, protocol: Protocol) -> list[str]:
    """The words that a parser may see, the commonest first. Ties go to the word seen first."""
    counts: Counter[str] = Counter()
    for form, times in forms.items():
        counts[protocol.normalise(form)] += times
    min_count = 1 if setting.max_length == protocol.keeps_rare_words_at else protocol.min_count
    commonest = counts.most_common(setting.vocabulary_size or protocol.vocabulary_size)
    words = [word for word, times in commonest if times >= min_count]
    return list(dict.fromkeys([*words, *protocol.standing_words]))


def _summary(
    lengths: dict[str, list[int]],
    chosen: dict[str, list[bool]],
    protocol: Protocol,
    kind: str,
    test_in_train: int,
) -> str:
    """The log's line about the splits' sizes, and about what was left out of them."""
    sizes = ", ".join(f"{sum(chosen[split]):,} {split}" for split in SPLITS)
    missing = [n for s in SPLITS for n, kept in zip(lengths[s], chosen[s], strict=True) if not kept]
    empty = missing.count(0)
    short = sum(0 < length < protocol.min_train_length for length in missing)
    too_short = f"{short:,} too short, " if short else ""
    left_out = f"{len(missing) - short - empty:,} too long, {too_short}{empty:,} by cleaning"
    copies = (
        f"; train has copies of {test_in_train:,} of the test sentences" if test_in_train else ""
    )
    return f"{sizes} {kind} (left out: {left_out}){copies}"
