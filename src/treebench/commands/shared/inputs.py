"""What `score`, `compare` and `ensemble` share: their options, and finding trees in run folders."""

import argparse
import logging
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from treebench.data.protocols import PROTOCOLS, Protocol, find_protocol
from treebench.data.trees.tree import Tree
from treebench.eval.predictions import pairing
from treebench.eval.predictions.formats import Source
from treebench.eval.signature import Signature, TreeDigest
from treebench.store.run_folder import (
    DATA_FILE,
    GOLD_FILE,
    LABELLED_GOLD_FILE,
    LABELLED_PREDICTED_FILE,
    POSTPROCESSED_FILE,
    PREDICTED_FILE,
    finished_run_of,
)
from treebench.support.errors import TreebenchError
from treebench.support.files import STDIN, read_json

log = logging.getLogger(__name__)

_LABELLED = {GOLD_FILE: LABELLED_GOLD_FILE, PREDICTED_FILE: LABELLED_PREDICTED_FILE}
"""A supervised run keeps these too, with their unary chains and real tags."""
_NO_RUN = {"protocol": "acl2020", "setting": "unknown", "punctuation_tags": None}


def add_encoding(options: argparse.ArgumentParser) -> None:
    options.add_argument("--encoding", default="utf-8", help="of the tree files (default: utf-8)")


def add_reading_options(options: argparse.ArgumentParser) -> None:
    """Those that `read_predictions` needs."""
    options.add_argument(
        "--ignore-words", action="store_true", help="check only the number of tokens"
    )
    add_encoding(options)


def add_options(options: argparse.ArgumentParser) -> None:
    options.add_argument(
        "--protocol",
        choices=PROTOCOLS,
        help="default: that of the run in which GOLD lies, or else acl2020",
    )
    options.add_argument("--setting", help="its name, for the signature; default: the run's")
    options.add_argument(
        "--postprocess", action="store_true", help="attach punctuation by rule before scoring"
    )
    options.add_argument(
        "--punctuation-tags",
        metavar="'TAG TAG …'",
        type=str.split,
        help="for --postprocess; default: the run's, or else Penn's or Keyaki's",
    )
    add_reading_options(options)
    options.add_argument("--json", action="store_true", help="print unrounded figures as JSON")


def tree_file(path: Path, name: str, encoding: str) -> tuple[Path, str]:
    """A file and its encoding. A run folder stands for its file `name`."""
    if path.is_dir():
        if not (path / name).exists():
            raise TreebenchError(f"{path} is a folder, but not of a finished run: it has no {name}")
        path = path / name
    return path, "utf-8" if finished_run_of(path) else encoding


def read_predictions(
    path: Path,
    gold: Sequence[Tree],
    protocol: Protocol,
    punctuation_tags: Collection[str] | None,
    given: argparse.Namespace,
) -> pairing.Aligned:
    """Any file or run folder that `score` takes, as trees over the gold words and tags.

    With `punctuation_tags` they are also post-processed, and the file may leave the marks out.
    """
    rules = pairing.Rules(protocol, punctuation_tags, check_words=not given.ignore_words)
    wanted = Source(Path("the test set"), enumerate(gold, 1))
    return pairing.read_aligned(*tree_file(path, PREDICTED_FILE, given.encoding), wanted, rules)


def check_one_stdin(paths: Sequence[Path]) -> None:
    if paths.count(STDIN) > 1:
        raise TreebenchError("only one of the files can be standard input")


def _run_facts(gold: Path) -> dict[str, Any]:
    """The protocol, setting and punctuation tags of the run in which a gold file lies."""
    if not finished_run_of(gold):
        return _NO_RUN
    # Only here, as pydantic and YAML take longer to import than a test set takes to score.
    from treebench.store.formats import FORMAT
    from treebench.store.record import read_record

    record = read_record(gold.parent)
    tags = read_json(gold.with_name(DATA_FILE), FORMAT).get("punctuation_tags")
    return {"protocol": record.protocol, "setting": record.setting, "punctuation_tags": tags}


class Inputs:
    """The gold file and the predictions that a command line names."""

    def __init__(
        self, given: argparse.Namespace, predictions: Sequence[Path], *, labelled: bool = False
    ) -> None:
        """With `labelled`, trees may be a treebank's own: their null elements are deleted."""

        def file_of(path: Path, name: str) -> tuple[Path, str]:
            has_better = labelled and name in _LABELLED and (path / _LABELLED[name]).exists()
            return tree_file(path, _LABELLED[name] if has_better else name, given.encoding)

        self._labelled = labelled
        check_one_stdin([given.gold, *predictions])
        if given.punctuation_tags is not None and not given.postprocess:
            raise TreebenchError("--punctuation-tags takes effect only with --postprocess; add it")
        path, encoding = file_of(given.gold, GOLD_FILE)
        facts = _run_facts(path)
        self.protocol = find_protocol(given.protocol or facts["protocol"])
        self.setting: str = given.setting or facts["setting"]
        self._digest = TreeDigest()
        self._sample, self._gold = pairing.read_gold(path, encoding, drop_nulls=labelled)

        marks = given.punctuation_tags or facts["punctuation_tags"]
        if given.postprocess and marks is None:
            marks, self._gold = pairing.usual_punctuation(self._gold)
        if given.postprocess and all(set(marks).isdisjoint(tree.tags) for tree in self._sample):
            log.warning(
                "%s: its first trees have no punctuation tag (%s)", path, " ".join(sorted(marks))
            )
        self.punctuation_tags = frozenset(marks or ())
        self._systems = []
        for path in predictions:
            # A run has post-processed its trees already, in its model's own way.
            is_done = given.postprocess and (path / POSTPROCESSED_FILE).exists()
            tags = self.punctuation_tags if given.postprocess and not is_done else None
            rules = pairing.Rules(self.protocol, tags, not given.ignore_words, labelled)
            file = file_of(path, POSTPROCESSED_FILE if is_done else PREDICTED_FILE)
            self._systems.append((pairing.read_prediction(*file, self._sample, rules), rules))

    def trees(self, *, signed: bool = True) -> Iterator[list[Tree]]:
        for trees in pairing.pair(self._gold, self._systems):
            if signed:
                self._digest.add(trees[0])
            yield trees
        if not self._labelled:
            pairing.warn_if_unprepared(self._gold.path, self._sample, self.protocol)

    def signature(self) -> Signature:
        """Known once all the trees have been gone through."""
        return Signature(self.protocol.name, self.setting, str(self._digest))
