"""A prepared corpus, and the steps by which it is made and cached.

Under `prepared/KEY/`, the cache has `cleaned/`, which all settings share, a folder for each
setting, and `annotated/` once a supervised parser has asked for it.
"""

import dataclasses
import hashlib
import json
import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from sys import intern

from treebench.data.prepare.setting_files import write_setting
from treebench.data.prepare.splits import clean_splits, source_files
from treebench.data.protocols import Protocol, find_protocol
from treebench.data.setting import Setting
from treebench.data.tokens import surprising_forms
from treebench.data.treebanks.cleaning import REMOVED_TAG
from treebench.data.treebanks.folders import Files
from treebench.data.treebanks.layout import Splits
from treebench.data.treebanks.options import SPLITS, Treebank
from treebench.data.treebanks.registry import layout_of
from treebench.data.trees.brackets import parse_tree, scan
from treebench.data.trees.lines import leaves_of
from treebench.data.trees.tree import TRACE_TAG, Sentence, Tree
from treebench.data.vocabulary import UNKNOWN
from treebench.support.cache import FORMAT, Facts, built_once, digest_files
from treebench.support.errors import TreebenchError
from treebench.support.files import cache_folder, read_lines, write_lines

log = logging.getLogger(__name__)

_CODE = sorted(Path(__file__).parents[1].rglob("*.py"))
"""All of `data/`: its readers and cleaners decide what a prepared corpus holds."""

_NOT_CONTENT = frozenset({"name", "root", "download", "protocol", "text"})


@dataclass(frozen=True)
class Corpus:
    """The files `train`, `dev` and `test` of one treebank, setting and protocol."""

    folder: Path
    digest: str
    """Of all three files, and of the vocabulary where they do not show it."""
    vocabulary: list[str]
    """The commonest words first. Any other reaches a parser as `[unk]`."""
    punctuation_tags: frozenset[str]
    known_marks: dict[str, bool]
    """For `TokenReader`: the forms that training mostly saw as other than they look."""
    has_gold: bool
    """False for plain text without a treebank, whose test set is empty."""
    _parser_word: Callable[[str], str] | None = field(repr=False, compare=False)
    """From a form to the word that a parser sees. None if the files show that word."""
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
            _over(parse_tree(lines[row]), sentence, traces)
            for (row, _), sentence in zip(self._forms(split), getattr(self, split), strict=True)
        ]

    def _forms(self, split: str) -> Iterator[tuple[int, tuple[str, ...]]]:
        for _, line in read_lines(self.folder / f"{split}.forms"):
            row, *forms = line.split(" ")
            yield int(row), tuple(map(intern, forms))

    def _sentences(self, split: str) -> list[Sentence]:
        sentences = []
        is_mark = self.punctuation_tags.__contains__
        lines = read_lines(self.folder / split)
        for (_, line), (_, forms) in zip(lines, self._forms(split), strict=True):
            tags, written = zip(*leaves_of(line), strict=True)
            tags = tuple(map(intern, tags))
            words = map(self._parser_word, forms) if self._parser_word else map(intern, written)
            sentences.append(Sentence(tuple(words), tags, tuple(map(is_mark, tags)), forms))
        return sentences


def _over(tree: Tree, sentence: Sentence, traces: bool) -> Tree:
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
) -> Corpus:
    """The corpus, from the cache if these files have been prepared by these rules before.

    A given `vocabulary` decides which words a parser sees. It changes no file and no digest.
    """
    rules = find_protocol(protocol)
    source = _Source(treebank, rules, source_files(treebank))
    size = f"_{setting.vocabulary_size}" if setting.vocabulary_size else ""
    folder = source.folder / f"{setting.name}{size}"
    facts = built_once(folder, lambda _: source.restrict(folder, setting))
    log.info("%s %s: %s", treebank.name, setting.name, facts["summary"])
    for warning in facts["warnings"]:
        log.warning("%s", warning)

    words = facts["vocabulary"] if vocabulary is None else list(vocabulary)
    known = frozenset(words)

    @cache
    def parser_word(form: str) -> str:
        return word if (word := rules.normalise(form)) in known else UNKNOWN

    return Corpus(
        folder,
        facts["digest"],
        words,
        frozenset(facts["punctuation_tags"]),
        facts["known_marks"],
        facts["has_gold"],
        None if rules.writes_parser_words and vocabulary is None else parser_word,
        lambda split: source.annotated_lines(split, setting),
        tuple(path for paths in source.files.values() for path in paths),
    )


class _Source:
    """A treebank's files under one protocol, and what is cached of them."""

    def __init__(self, treebank: Treebank, protocol: Protocol, files: Files) -> None:
        self.treebank, self.protocol, self.files = treebank, protocol, files
        self.folder = cache_folder() / "prepared" / self._key()

    def restrict(self, folder: Path, setting: Setting) -> Facts:
        shared = built_once(self.folder / "cleaned", self._clean)
        cleaned = {split: _read(self.folder / "cleaned", split, setting) for split in SPLITS}
        facts = write_setting(folder, cleaned, self.treebank, setting, self.protocol)
        return {**shared, **facts, "warnings": shared["warnings"] + facts["warnings"]}

    def annotated_lines(self, split: str, setting: Setting) -> list[str]:
        built_once(self.folder / "annotated", self._annotate)
        return _read(self.folder / "annotated", split, setting)

    def _key(self) -> str:
        sources = {**self.files, "text": [Path(self.treebank.text)] if self.treebank.text else []}
        # The code counts as content, so that no upgrade is ever served another version's files.
        sources["code"] = _CODE
        contents = {split: digest_files(paths) for split, paths in sources.items()}
        keys = {k: v for k, v in dataclasses.asdict(self.treebank).items() if k not in _NOT_CONTENT}
        is_surveyed = layout_of(self.treebank).is_surveyed(self.treebank)
        rules = {**vars(self.protocol), "normalise": self.protocol.normalise.__qualname__}
        described = json.dumps([FORMAT, rules, keys, is_surveyed, contents], sort_keys=True)
        return hashlib.sha256(described.encode()).hexdigest()[:20]

    def _clean(self, folder: Path) -> Facts:
        """The slow step."""
        log.info("preparing %s under %s", self.treebank.name, self.protocol.name)
        cleaner = layout_of(self.treebank).cleaner(self.treebank, self.protocol)
        splits, warnings = clean_splits(self.files, cleaner)
        _write(folder, splits)
        lines = [line for line, _ in splits["train"] + splits["test"] if line]
        return {
            "warnings": warnings,
            "punctuation_tags": sorted(cleaner.punctuation_tags(lines)),
            "known_marks": surprising_forms(
                (line or "" for line, _ in splits["train"]),
                (line or "" for _, line in splits["train"]),
            ),
        }

    def _annotate(self, folder: Path) -> Facts:
        if self._key() != self.folder.name:
            raise TreebenchError(f"the files of {self.treebank.name} have just changed; run again")
        cleaner = layout_of(self.treebank).cleaner(self.treebank, self.protocol, annotated=True)
        _write(folder, clean_splits(self.files, cleaner)[0])
        return {}


def _write(folder: Path, splits: Splits) -> None:
    """A tree that is left out leaves an empty line, so that all these files stay aligned."""
    for split, trees in splits.items():
        write_lines(folder / f"{split}.punct", (with_marks or "" for with_marks, _ in trees))
        write_lines(folder / f"{split}.nopunct", (without or "" for _, without in trees))


def _read(folder: Path, split: str, setting: Setting) -> list[str]:
    path = folder / f"{split}.{'punct' if setting.punctuation else 'nopunct'}"
    return [line for _, line in read_lines(path)]
