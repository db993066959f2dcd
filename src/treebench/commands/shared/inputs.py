"""What `score`, `compare` and `ensemble` share: their options, and finding trees in run folders."""

import argparse
import logging
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from treebench.data.protocols import PROTOCOLS, Protocol, find_protocol
from treebench.data.treebanks.own_output import prepared_as
from treebench.data.trees.tree import Tree
from treebench.eval.predictions import pairing
from treebench.eval.predictions.formats import PredictionFile, Source
from treebench.eval.predictions.origin import MadeFrom
from treebench.eval.signature import Signature, TreeDigest
from treebench.store.run_folder import (
    DATA_FILE,
    GOLD_FILE,
    LABELLED_GOLD_FILE,
    LABELLED_PREDICTED_FILE,
    PARTS,
    POSTPROCESSED_FILE,
    PREDICTED_FILE,
    finished_run_of,
)
from treebench.support.errors import TreebenchError
from treebench.support.files import STDIN, read_json

log = logging.getLogger(__name__)

_LABELLED = {GOLD_FILE: LABELLED_GOLD_FILE, PREDICTED_FILE: LABELLED_PREDICTED_FILE}
"""The further files that a supervised run keeps, with their unary chains and real tags."""
_NO_RUN = {"protocol": "acl2020", "setting": "unknown", "punctuation_tags": None}


def add_encoding(options: argparse.ArgumentParser) -> None:
    options.add_argument("--encoding", default="utf-8", help="of the tree files (default: utf-8)")


def add_reading_options(options: argparse.ArgumentParser) -> None:
    """Add the options that `read_predictions` needs."""
    options.add_argument(
        "--ignore-words", action="store_true", help="check only the number of tokens"
    )
    add_encoding(options)


def add_options(options: argparse.ArgumentParser) -> None:
    options.add_argument(
        "--protocol",
        choices=PROTOCOLS,
        help="default: the one under which treebench wrote GOLD, or else acl2020",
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


def open_predictions(path: Path, encoding: str, name: str = PREDICTED_FILE) -> PredictionFile:
    """A file of predicted trees. A run folder stands for its file `name`."""
    return PredictionFile(*tree_file(path, name, encoding))


def postprocessed_file(path: Path) -> PredictionFile | None:
    """The trees that a run has post-processed in its model's own way, if `path` lies in one."""
    folder = finished_run_of(path)
    if folder and path.name in PARTS.values() and (folder / POSTPROCESSED_FILE).exists():
        return PredictionFile(folder / POSTPROCESSED_FILE)
    return None


def any_postprocessed(files: Sequence[PredictionFile]) -> bool:
    """Whether one system has only post-processed trees, so that all must be taken in that form."""
    file = next((each for each in files if MadeFrom.of(each).is_postprocessed), None)
    if file and len(files) > 1:
        log.info("%s is post-processed, so the other trees are taken post-processed too", file.path)
    return file is not None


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
    return pairing.read_aligned(open_predictions(path, given.encoding), wanted, rules)


def check_one_stdin(paths: Sequence[Path]) -> None:
    if paths.count(STDIN) > 1:
        raise TreebenchError("only one of the files can be standard input")


def _run_facts(gold: Path, protocol: str | None) -> dict[str, Any]:
    """The protocol, setting and punctuation tags of the run or `prepare` that wrote a gold file."""
    if not finished_run_of(gold):
        made = prepared_as(gold)
        if made == {} and not protocol:
            raise TreebenchError(
                f"{gold} was prepared before its protocol was recorded; pass --protocol, or "
                "prepare it again"
            )
        return made or _NO_RUN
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
        """Open the files. With `labelled`, null elements are deleted from the trees."""

        def file_of(path: Path, name: str) -> tuple[Path, str]:
            has_better = labelled and name in _LABELLED and (path / _LABELLED[name]).exists()
            return tree_file(path, _LABELLED[name] if has_better else name, given.encoding)

        self._labelled = labelled
        check_one_stdin([given.gold, *predictions])
        if given.punctuation_tags is not None and not given.postprocess:
            raise TreebenchError("--punctuation-tags takes effect only with --postprocess; add it")
        path, encoding = file_of(given.gold, GOLD_FILE)
        facts = _run_facts(path, given.protocol)
        self.protocol = find_protocol(given.protocol or facts["protocol"])
        self.setting: str = given.setting or facts["setting"]
        self._digest = TreeDigest()
        self._sample, self._gold = pairing.read_gold(path, encoding, drop_nulls=labelled)

        files = [PredictionFile(*file_of(each, PREDICTED_FILE)) for each in predictions]
        self.postprocess: bool = given.postprocess or (not labelled and any_postprocessed(files))

        marks = given.punctuation_tags or facts["punctuation_tags"]
        if self.postprocess and marks is None:
            marks, self._gold = pairing.usual_punctuation(self._gold)
        if self.postprocess and all(set(marks).isdisjoint(tree.tags) for tree in self._sample):
            log.warning(
                "%s: its first trees have no punctuation tag (%s)", path, " ".join(sorted(marks))
            )
        self.punctuation_tags = frozenset(marks or ())
        self._systems = []
        for file in files:
            done = postprocessed_file(file.path) if self.postprocess else None
            tags = self.punctuation_tags if self.postprocess and not done else None
            rules = pairing.Rules(self.protocol, tags, not given.ignore_words, labelled)
            source = pairing.read_prediction(done or file, self._sample, rules)
            self._systems.append((source, rules))

    def trees(self, *, signed: bool = True) -> Iterator[list[Tree]]:
        for trees in pairing.pair(self._gold, self._systems):
            if signed:
                self._digest.add(trees[0])
            yield trees
        if not self._labelled:
            pairing.check_prepared(self._gold.path, self._sample, self.protocol)

    def signature(self) -> Signature:
        """The scores' signature, which is known once `trees` has been read to its end."""
        return Signature(self.protocol.name, self.setting, str(self._digest))
