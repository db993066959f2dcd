"""The models that the contract covers, and one small finished run of each for all its tests.

Every file of conf/model that names a class is found. The class's `small_options` shrink it.
"""

import random
import tempfile
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from unittest import mock

import pytest
import yaml

from tests.helpers import ROOT, small_overrides
from treebench import experiment
from treebench.config import RunConfig, compose
from treebench.config.models import import_parser
from treebench.data.treebanks import demo
from treebench.data.trees.tree import Sentence
from treebench.parsers.base import Parser
from treebench.store.record import RunRecord
from treebench.support.files import write_lines

FILES = {
    path.stem: yaml.safe_load(path.read_bytes())
    for path in sorted((ROOT / "conf/model").glob("*.yaml"))
}
CLASSES = {
    name: import_parser(options["_target_"])
    for name, options in FILES.items()
    if options.get("_target_")
}
SIZES = {"train": 100, "dev": 10, "test": 24}

_folder = tempfile.TemporaryDirectory(prefix="treebench-contract-")


def models(condition=lambda kind: True):
    """Marks a test that is run for each model whose class meets the condition."""
    return pytest.mark.parametrize("model", [m for m, kind in CLASSES.items() if condition(kind)])


def false_brackets(tree):
    return Sentence.of(tree).tree([(len(tree) - 2, len(tree))])


def shuffled_words(tree):
    tagged = list(zip(tree.words, tree.tags, strict=True))
    random.Random(str(tree)).shuffle(tagged)
    words, tags = zip(*tagged, strict=True)
    return type(tree)(words, tags, tree.brackets)


@cache
def treebank(change=None, splits=()):
    """The folder of a small synthetic treebank, with a change made to the trees of some splits."""
    folder = Path(tempfile.mkdtemp(dir=_folder.name))
    for split, size in SIZES.items():
        trees = islice((tree for tree in demo.sample_trees(split) if len(tree) <= 9), size)
        write_lines(folder / split, map(change, trees) if split in splits else trees)
    return folder


def small_config(model, *overrides, root=None):
    data = ["dataset=custom", f"dataset.root={root or treebank()}", "setting=len10_punct"]
    data += ["dataset.embeddings=random", "dataset.heads=english"]
    usual = ["device=cpu", "threads=1", "trainer.max_epochs=2"]
    return compose([*_small_overrides(model), *data, *usual, *overrides])


_small_overrides = cache(small_overrides)


@dataclass(frozen=True)
class Finished:
    config: RunConfig
    record: RunRecord
    parser: Parser
    """The very object that was trained."""

    def new_parser(self):
        return self.config.build_parser()

    def model_files(self):
        return files_in(self.config.folder / "model")

    def predictions(self):
        return [
            (self.config.folder / f"test.{end}").read_text() for end in ("pred", "postprocessed")
        ]


@cache
def finished(model, *overrides, root=None):
    runs = f"runs={tempfile.mkdtemp(dir=_folder.name)}"
    config, kind = small_config(model, runs, *overrides, root=root), CLASSES[model]
    with mock.patch.object(kind, "save", autospec=True, side_effect=kind.save) as save:
        record = experiment.run(config)
    return Finished(config, record, save.call_args.args[0])


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def saved(parser, folder):
    folder.mkdir()
    parser.save(folder)
    return files_in(folder)


def awkward_sentences():
    """Mixed lengths from one token up, with unseen words and tags, and marks alone."""
    usual = [Sentence.of(tree, (",", ".")) for tree in islice(demo.sample_trees("test"), 12)]
    long = Sentence(*(each * 6 for each in (usual[0].words, usual[0].tags, usual[0].punctuation)))
    alone = [
        Sentence(("dog",), ("NN",), (False,)),
        Sentence((".",), (".",), (True,)),
        Sentence((",", "."), (",", "."), (True, True)),
        Sentence(("<s>", "猫", "."), ("?", "X", "."), (False, False, True)),
    ]
    return [*usual[:6], *alone, long, *usual[6:]]
