"""The functions of the Python API."""

import logging
import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import nltk

from treebench.api.arguments import AnyPath, Overrides, as_overrides
from treebench.api.run import Run
from treebench.data.trees.nltk_trees import from_nltk, to_nltk
from treebench.eval.predictions.pairing import score_trees
from treebench.eval.scores import Scores
from treebench.support.errors import TreebenchError

if TYPE_CHECKING:
    from treebench.data.text import TextFormat
    from treebench.parsers.base import Parser

log = logging.getLogger(__name__)

Text = AnyPath | Iterable[AnyPath | Sequence[str]]


@dataclass(frozen=True, repr=False)
class Dataset:
    """A treebank's prepared gold trees, with the protocol that prepared them."""

    train: list[nltk.Tree]
    dev: list[nltk.Tree]
    test: list[nltk.Tree]
    protocol: str
    punctuation_tags: frozenset[str]

    def __repr__(self) -> str:
        sizes = f"{len(self.train):,} train, {len(self.dev):,} dev and {len(self.test):,} test"
        return f"<Dataset: {sizes} trees, under {self.protocol}>"


def induce(
    text: Text,
    *,
    out: AnyPath | None = None,
    model: "str | type[Parser] | None" = None,
    direction: str | None = None,
    seed: int = 1,
    force: bool = False,
    text_format: "TextFormat" = "auto",
    encoding: str = "utf-8",
    overrides: Overrides = (),
) -> Run:
    """Do what `treebench induce` does. The run's `predictions` are the text's trees.

    `text` is running text, or the path of a file or a folder. It may also be a list of those, or
    of sentences that are lists of tokens. Without `out`, the run is saved under `runs/`.

        >>> induce("Otters swim. Herons eat small fish. " * 9).predictions[0].leaves()
        ['Otters', 'swim', '.']
    """
    from treebench.data.text import split_text
    from treebench.experiment import induction

    parts = [text] if isinstance(text, str | os.PathLike) else list(text)
    sentences: list[Sequence[str]] = []
    for part in parts:
        if path := _as_path(part):
            sentences += induction.read_texts([path], encoding, text_format)
        elif isinstance(part, str):
            sentences += split_text(part, text_format)
        elif isinstance(part, Sequence) and all(isinstance(token, str) for token in part):
            sentences += filter(None, [[token for token in part if token.strip()]])
        else:
            raise TreebenchError(f"{part!r:.40} is no text, path or list of tokens")
    first = _as_path(parts[0]) if parts else None
    named = {"model": _model_name(model) if model else None, "model.direction": direction}
    given = [f"seed={seed}", f"force={force}", *as_overrides(named, overrides)]
    name = induction.name_of(first) if first else "text"
    config = induction.induce(sentences, name, None if out is None else Path(out), given)
    return Run(config.folder, config.target, config.general.device)


def train(
    model: "str | type[Parser]" = "ccm",
    dataset: str | None = None,
    setting: str | None = None,
    *,
    root: AnyPath | None = None,
    overrides: Overrides = (),
    config_dir: AnyPath | None = None,
) -> Run:
    """Do what `treebench run` does, with its defaults: train, parse the test set, score and save.

    `model` is a name, or a subclass of `Parser` whose constructor's arguments are its options.
    `overrides` is a dict, or a list as on the command line. `root` is the treebank's folder.

        >>> train("ccm", "demo", overrides={"model.input": "words"})
        <Run: CCM on demo, len10_nopunct, seed 1, in runs/...>
    """
    from treebench import experiment
    from treebench.config import compose
    from treebench.config.run_config import refuse_idle_options

    named = {"model": _model_name(model), "dataset": dataset, "setting": setting}
    config = compose(as_overrides(named, overrides, root, config_dir))
    refuse_idle_options([config])
    experiment.run(config)
    return Run(config.folder, config.target, config.general.device)


def load_run(folder: AnyPath, *, trust: str | None = None, device: str = "auto") -> Run:
    """Open a finished run. To parse with a class that is not treebench's, name it in `trust`."""
    return Run(Path(folder).expanduser(), trust, device)


def results(folder: AnyPath = "runs") -> list[dict[str, Any]]:
    """A row for each score of each run that `treebench tables` would count under `folder`.

    The keys are `model`, `title`, `options`, `kind`, `dataset`, `setting`, `protocol`, `split`,
    `seed`, `postprocessed`, `length`, `metric`, `f1`, `system`, `signature` and `folder`. Runs that
    differ only in their seed have the same `system`. `pandas.DataFrame` takes the list as it is.
    """
    from treebench.eval.results.systems import read_runs
    from treebench.eval.tables.layout import option

    found = read_runs(Path(folder).expanduser())
    for note in found.notes:
        log.warning("%s", note)
    facts = "kind", "dataset", "setting", "protocol", "split", "seed"
    return [
        {
            "model": run.model,
            "title": run.title,
            "options": ", ".join(option(*item) for item in run.record.variant.items()),
            **{fact: getattr(run.record, fact) for fact in facts},
            "postprocessed": part == "postprocessed",
            "length": length,
            "metric": metric,
            "f1": f1,
            "system": number,
            "signature": run.record.signature,
            "folder": str(run.folder),
        }
        for number, system in enumerate(found.systems)
        for run in system.runs
        for part, scores in run.scores.items()
        for length, by_metric in scores.items()
        for metric, f1 in (by_metric or {}).items()
    ]


def load_dataset(
    dataset: str = "demo",
    setting: str | None = None,
    *,
    root: AnyPath | None = None,
    overrides: Overrides = (),
    config_dir: AnyPath | None = None,
) -> Dataset:
    """Prepare a treebank, and return its trees.

    The arguments are those of `train`.

        >>> load_dataset("demo", "len40_punct")
        <Dataset: 1,600 train, 200 dev and 200 test trees, under corrected>
    """
    from treebench.config import compose
    from treebench.data.treebanks.options import SPLITS

    named = {"dataset": dataset, "setting": setting}
    config = compose(as_overrides(named, overrides, root, config_dir))
    corpus = config.corpus()
    train, dev, test = ([to_nltk(tree) for tree in corpus.gold(split)] for split in SPLITS)
    return Dataset(train, dev, test, config.protocol.name, corpus.punctuation_tags)


def score(
    gold: Iterable[nltk.Tree],
    predicted: Iterable[nltk.Tree],
    protocol: str = "acl2020",
    *,
    postprocess: bool = False,
    punctuation_tags: Collection[str] | None = None,
) -> Scores:
    """F1 in percent, by `len10` or `all`, and then by the metric's name.

    Pass the protocol that prepared the gold trees.

        >>> data = load_dataset("demo")
        >>> score(data.test, data.test, data.protocol)["len10"]["micro"]
        100.0
    """
    return score_trees(
        (from_nltk(tree).unwrapped() for tree in gold),
        (from_nltk(tree).unwrapped() for tree in predicted),
        protocol,
        postprocess=postprocess,
        punctuation_tags=punctuation_tags,
    )


def _model_name(model: "str | type[Parser]") -> str:
    from treebench.config.classes import register

    return model if isinstance(model, str) else register(model)


def _as_path(part: object) -> Path | None:
    """The path that a part of a text stands for. A string does if it is a file's name."""
    from treebench.experiment.induction import SUFFIXES

    if isinstance(part, str) and "\n" not in part:
        # Unlike Path.exists, this is False for a paragraph that is too long to be a name.
        exists = any(map(str.isalnum, part)) and os.path.exists(part)  # noqa: PTH110
        return Path(part).expanduser() if exists or part.endswith(SUFFIXES) else None
    return Path(part).expanduser() if isinstance(part, os.PathLike) else None
