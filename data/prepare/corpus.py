"""A prepared corpus, and the steps by which it is made and cached.

Under `prepared/KEY/`, the cache has a folder for each setting. They are made from `cleaned_punct/`
or `cleaned_nopunct/`. `annotated_punct/` and `annotated_nopunct/` are made for supervised parsers.
"""

import dataclasses
import gc
import hashlib
import json
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from importlib.metadata import version
from pathlib import Path
from sys import intern

from treebench.data.prepare.setting_files import parser_word, write_setting
from treebench.data.prepare.splits import clean_splits, source_files
from treebench.data.protocols import Protocol, find_protocol
from treebench.data.setting import Setting
from treebench.data.treebanks.cleaning import REMOVED_TAG, Cleaner
from treebench.data.treebanks.folders import Files
from treebench.data.treebanks.options import Treebank
from treebench.data.treebanks.own_output import prepared_as
from treebench.data.treebanks.registry import layout_of
from treebench.data.trees.brackets import parse_tree, scan
from treebench.data.trees.lines import tags_in
from treebench.data.trees.tree import TRACE_TAG, Sentence, Tree
from treebench.support.cache import FORMAT, Facts, built_once, cached_lines, digest_files
from treebench.support.errors import TreebenchError
from treebench.support.files import cache_folder, read_lines, write_lines

log = logging.getLogger(__name__)

_CODE = sorted(Path(__file__).parents[1].rglob("*.py"))
"""All of `data/`: its readers and cleaners decide what a prepared corpus holds."""

_NOT_CONTENT = frozenset({"name", "root", "download", "protocol", "text"})


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Pause the garbage collector, which takes a tenth of the time and finds no cycle here."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@dataclass(frozen=True)
class Corpus:
    """The files `train`, `dev` and `test` of one treebank, setting and protocol."""

    folder: Path
    protocol: str
    setting: str
    digest: str
    """The SHA-256 of all three files, and of the vocabulary where they do not show it."""
    vocabulary: list[str]
    """The commonest words first. Any other reaches a parser as `[unk]`."""
    punctuation_tags: frozenset[str]
    known_marks: dict[str, bool]
    """The forms that training mostly saw as other than they look. See `surprising_forms`."""
    has_gold: bool
    """False for plain text without a treebank, whose test set is empty."""
    test_in_train: int
    """How many test sentences also occur in train, letter case aside."""
    _parser_word: Callable[[str], str] = field(repr=False, compare=False)
    """The function from a form to the word that a parser sees."""
    _annotated_lines: Callable[[str], list[str]] = field(repr=False, compare=False)
    sources: tuple[Path, ...] = field(default=(), repr=False, compare=False)
    """The treebank's files from which it was made."""

    @cached_property
    def train(self) -> list[Sentence]:
        return self._sentences("train")

    @cached_property
    def dev(self) -> list[Sentence]:
        return self._sentences("dev")

    @cached_property
    def test(self) -> list[Sentence]:
        return self._sentences("test")

    def gold(self, split: str = "test") -> list[Tree]:
        """The trees as the files have them, whose words need not be those that a parser sees."""
        path = self.folder / split
        return [tree for _, tree in scan(read_lines(path), path)] if path.stat().st_size else []

    def annotated(self, split: str, *, traces: bool = False) -> list[Tree]:
        """For each sentence, its tree with unary chains, function tags and real word tags.

        The words are those that a parser sees. With `traces`, the null elements that preparation
        removed stand among them, as the treebank spells them and tagged `TRACE_TAG`.
        """
        lines = self._annotated_lines(split)
        return [
            _with_words(parse_tree(lines[row]), sentence, traces)
            for (row, _), sentence in zip(self._forms(split), getattr(self, split), strict=True)
        ]

    def unseen_in_test(self, split: str) -> list[int]:
        """The numbers of the split's sentences that do not also occur in the test set."""
        tested = {forms.lower() for _, forms in self._forms("test")}
        return [n for n, (_, forms) in enumerate(self._forms(split)) if forms.lower() not in tested]

    def _forms(self, split: str) -> Iterator[tuple[int, str]]:
        """Each sentence's row among the cleaned trees, and its tokens joined by spaces."""
        for line in cached_lines(self.folder / f"{split}.forms"):
            row, _, forms = line.partition(" ")
            yield int(row), forms

    @_without_garbage_collection()
    def _sentences(self, split: str) -> list[Sentence]:
        # Sentences with the same tags share two tuples, which halves the memory of plain text.
        @lru_cache(maxsize=10_000)
        def tags_and_marks(*tags: str) -> tuple[tuple[str, ...], tuple[bool, ...]]:
            return tuple(map(intern, tags)), tuple(map(self.punctuation_tags.__contains__, tags))

        sentences = []
        lines = cached_lines(self.folder / split)
        for line, (_, joined) in zip(lines, self._forms(split), strict=True):
            forms = tuple(map(intern, joined.split(" ")))
            words = tuple(map(self._parser_word, forms))
            sentences.append(Sentence(words, *tags_and_marks(*tags_in(line)), forms))
        return sentences


def _with_words(tree: Tree, sentence: Sentence, traces: bool) -> Tree:
    """An annotated line's tree, with the sentence's words."""
    is_token = [tag != REMOVED_TAG for tag in tree.tags]
    if not traces:
        tree = tree.keeping(is_token)
        return Tree(sentence.words, tree.tags, tree.brackets).unwrapped()
    tokens = iter(sentence.words)
    words = [next(tokens) if kept else w for w, kept in zip(tree.words, is_token, strict=True)]
    tags = [TRACE_TAG if tag == REMOVED_TAG else tag for tag in tree.tags]
    return Tree(tuple(words), tuple(tags), tree.brackets).unwrapped()


def prepare(
    treebank: Treebank,
    setting: Setting,
    protocol: Protocol | str,
    *,
    vocabulary: Iterable[str] | None = None,
    spelling: Protocol | None = None,
    quiet: bool = False,
) -> Corpus:
    """The corpus, from the cache if these files have been prepared by these rules before.

    A given `vocabulary` decides which words a parser sees, and the protocol `spelling` how they
    are written. Neither changes a file or the digest. Unless `quiet`, its size is logged.
    """
    rules = find_protocol(protocol)
    source = _Source(treebank, rules, source_files(treebank), setting.punctuation)
    if layout_of(treebank).is_prepared:
        _check_prepared_as(source.files["train"][0], rules.name, setting.name)
    size = f"_{setting.vocabulary_size}" if setting.vocabulary_size else ""
    folder = source.folder / f"{setting.name}{size}"
    facts = built_once(folder, lambda _: source.restrict(folder, setting))
    if not quiet:
        log.info("%s %s: %s", treebank.name, setting.name, facts["summary"])
        for warning in facts["warnings"]:
            log.warning("%s", warning)

    words = facts["vocabulary"] if vocabulary is None else list(vocabulary)
    words_stand = (
        layout_of(treebank).is_prepared and rules.writes_parser_words and vocabulary is None
    )
    return Corpus(
        folder,
        rules.name,
        setting.name,
        facts["digest"],
        words,
        frozenset(facts["punctuation_tags"]),
        facts["known_marks"],
        facts["has_gold"],
        facts["test_in_train"],
        str if words_stand else parser_word(spelling or rules, words),
        source.annotated_lines,
        tuple(path for paths in source.files.values() for path in paths),
    )


def _check_prepared_as(path: Path, protocol: str, setting: str) -> None:
    """Refuse to name and score files of `treebench prepare` by other rules than their own."""
    made = prepared_as(path)
    if made and (made["protocol"], made["setting"]) != (protocol, setting):
        raise TreebenchError(
            f"{path.parent} was prepared by other rules than this run's; "
            f"pass protocol={made['protocol']} setting={made['setting']}"
        )


class _Source:
    """A treebank's files under one protocol, and what is cached of them."""

    def __init__(
        self, treebank: Treebank, protocol: Protocol, files: Files, punctuation: bool
    ) -> None:
        self.treebank, self.protocol, self.files = treebank, protocol, files
        self.punctuation = punctuation
        self.folder = cache_folder() / "prepared" / self._key()

    @_without_garbage_collection()
    def restrict(self, folder: Path, setting: Setting) -> Facts:
        cleaned = self._stage("cleaned")
        shared = built_once(cleaned, self._clean)
        return shared | write_setting(folder, cleaned, self.treebank, setting, self.protocol)

    def annotated_lines(self, split: str) -> list[str]:
        annotated = self._stage("annotated")
        built_once(annotated, self._annotate)
        return list(cached_lines(annotated / split))

    def _stage(self, name: str) -> Path:
        return self.folder / f"{name}_{'punct' if self.punctuation else 'nopunct'}"

    def _key(self) -> str:
        sources = {**self.files, "text": [Path(self.treebank.text)] if self.treebank.text else []}
        # The code counts as content, so that no upgrade is ever served another version's files.
        sources["code"] = _CODE
        contents = {split: digest_files(paths) for split, paths in sources.items()}
        if self.treebank.text:  # ICU's rules and dictionaries decide where its tokens end.
            contents["icu"] = version("icu4py")
        keys = {k: v for k, v in dataclasses.asdict(self.treebank).items() if k not in _NOT_CONTENT}
        is_surveyed = layout_of(self.treebank).is_surveyed(self.treebank)
        rules = {**vars(self.protocol), "normalise": self.protocol.normalise.__qualname__}
        described = json.dumps([FORMAT, rules, keys, is_surveyed, contents], sort_keys=True)
        return hashlib.sha256(described.encode()).hexdigest()[:20]

    def _cleaner(self, *, annotated: bool) -> Cleaner:
        kind = layout_of(self.treebank).cleaner
        return kind(self.treebank, self.protocol, punctuation=self.punctuation, annotated=annotated)

    def _clean(self, folder: Path) -> Facts:
        """Write the cleaned trees. One that is left out leaves an empty line, so rows agree."""
        log.info("preparing %s under %s", self.treebank.name, self.protocol.name)
        cleaner = self._cleaner(annotated=False)
        splits, warnings = clean_splits(self.files, cleaner)
        for split, cleaned in splits.items():
            write_lines(folder / split, (each.line for each in cleaned))
            write_lines(folder / f"{split}.forms", (each.forms for each in cleaned))
        write_lines(folder / "train.marks", (each.marks for each in splits["train"]))
        tags = cleaner.punctuation_tags([each.line for each in splits["train"] + splits["test"]])
        return {"warnings": warnings, "punctuation_tags": sorted(tags)}

    def _annotate(self, folder: Path) -> Facts:
        if self._key() != self.folder.name:
            raise TreebenchError(f"the files of {self.treebank.name} have just changed; run again")
        for split, cleaned in clean_splits(self.files, self._cleaner(annotated=True))[0].items():
            write_lines(folder / split, (each.line for each in cleaned))
        return {}
