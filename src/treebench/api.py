"""The Python API. Import its names from `treebench`."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import nltk

from treebench.data.treebanks.options import SPLITS
from treebench.data.trees.nltk_trees import from_nltk, to_nltk
from treebench.eval.predictions.pairing import score_trees
from treebench.eval.scores import Scores
from treebench.support.errors import TreebenchError

# Hydra is imported only by what needs it, which `score` does not.
if TYPE_CHECKING:
    from treebench.config import RunConfig
    from treebench.experiment.inspection import Inspection
    from treebench.experiment.trained import Tokens, TrainedParser

AnyPath = str | PathLike[str]
Sentences = Iterable[Sequence[str | tuple[str, str]]]


@dataclass(frozen=True)
class Dataset:
    """A treebank's prepared gold trees."""

    train: list[nltk.Tree]
    dev: list[nltk.Tree]
    test: list[nltk.Tree]
    protocol: str
    punctuation_tags: frozenset[str]


class Run:
    """A finished run, as `train` and `load_run` give it."""

    def __init__(self, folder: Path, trust: str | None, device: str) -> None:
        from treebench.store.record import read_record

        self.folder = folder
        self.metrics: dict[str, Any] = read_record(folder).model_dump()
        self._trust, self._device = trust, device

    def parse(self, sentences: Sentences, *, postprocess: bool = False) -> list[nltk.Tree]:
        """Parse lists of words, or of (word, tag) pairs, which only models on tags need."""
        trees = self._trained.parse(self._tokens(sentences), postprocessed=postprocess)
        return [to_nltk(tree) for tree in trees]

    def log_probabilities(self, sentences: Sentences) -> list[float]:
        """Of each sentence, in nats."""
        return self._inspect(sentences).log_probabilities()

    def span_marginals(self, sentences: Sentences) -> list[dict[tuple[int, int], float]]:
        """For each sentence, the probability that the tokens `[start:end]` are a constituent."""
        return self._inspect(sentences).span_marginals()

    def evaluate(
        self,
        dataset: str | None = None,
        setting: str | None = None,
        *,
        split: str = "test",
        root: AnyPath | None = None,
        overrides: Sequence[str] = (),
        config_dir: AnyPath | None = None,
    ) -> "Run":
        """Do what `treebench evaluate` does, and return the new run."""
        from treebench.experiment.evaluation import evaluate, evaluation_config

        named = {"dataset": dataset, "setting": setting, "split": split, "device": self._device}
        chosen = [f"{key}={value}" for key, value in named.items() if value]
        given = _with_paths([*chosen, *overrides], root, config_dir)
        config = evaluation_config(self.folder, given, self._trust)
        evaluate(self.folder, config)
        return Run(config.folder, self._trust, self._device)

    @cached_property
    def _trained(self) -> "TrainedParser":
        from treebench.experiment.trained import TrainedParser

        return TrainedParser(self.folder, trust=self._trust, device=self._device, threads=None)

    def _inspect(self, sentences: Sentences) -> "Inspection":
        from treebench.experiment.inspection import Inspection

        return Inspection(self._trained, self._tokens(sentences))

    def _tokens(self, sentences: Sentences) -> list["Tokens"]:
        parser = self._trained.parser
        tokens: list[Tokens] = []
        for number, sentence in enumerate(sentences, 1):
            if isinstance(sentence, str) or not 0 < len(sentence) <= parser.token_limit:
                raise TreebenchError(
                    f"sentence {number} must be a list of 1 to {parser.token_limit} tokens"
                )
            if parser.needs_tags and any(isinstance(token, str) for token in sentence):
                raise TreebenchError(f"sentence {number}: this model needs (word, tag) pairs")
            words = [token if isinstance(token, str) else token[0] for token in sentence]
            tokens.append((words, [token[1] for token in sentence] if parser.needs_tags else None))
        return tokens


def load_dataset(
    dataset: str = "demo",
    setting: str = "default",
    *,
    root: AnyPath | None = None,
    overrides: Sequence[str] = (),
    config_dir: AnyPath | None = None,
) -> Dataset:
    """Prepare a treebank. `overrides` are written as on the command line: `protocol=corrected`."""
    config = _compose([f"dataset={dataset}", f"setting={setting}", *overrides], root, config_dir)
    corpus = config.corpus()
    train, dev, test = ([to_nltk(tree) for tree in corpus.gold(split)] for split in SPLITS)
    return Dataset(train, dev, test, config.protocol.name, corpus.punctuation_tags)


def train(
    model: str = "ccm",
    dataset: str = "demo",
    setting: str = "default",
    *,
    root: AnyPath | None = None,
    overrides: Sequence[str] = (),
    config_dir: AnyPath | None = None,
) -> Run:
    """Do what `treebench run` does: train, parse the test set, score and save; or resume."""
    from treebench import experiment
    from treebench.config.run_config import refuse_idle_options

    chosen = [f"model={model}", f"dataset={dataset}", f"setting={setting}"]
    config = _compose([*chosen, *overrides], root, config_dir)
    refuse_idle_options([config])
    experiment.run(config)
    return Run(config.folder, config.target, config.general.device)


def load_run(folder: AnyPath, *, trust: str | None = None, device: str = "auto") -> Run:
    """Open a finished run. To parse with a class that is not treebench's, name it in `trust`."""
    return Run(Path(folder), trust, device)


def score(
    gold: Iterable[nltk.Tree],
    predicted: Iterable[nltk.Tree],
    protocol: str = "acl2020",
    *,
    postprocess: bool = False,
    punctuation_tags: Collection[str] | None = None,
) -> Scores:
    """F1 in percent, by `len10` or `all`, then by the metric's name."""
    return score_trees(
        (from_nltk(tree).unwrapped() for tree in gold),
        (from_nltk(tree).unwrapped() for tree in predicted),
        protocol,
        postprocess=postprocess,
        punctuation_tags=punctuation_tags,
    )


def _compose(overrides: list[str], root: AnyPath | None, config_dir: AnyPath | None) -> "RunConfig":
    from treebench.config import compose

    return compose(_with_paths(overrides, root, config_dir))


def _with_paths(
    overrides: list[str], root: AnyPath | None, config_dir: AnyPath | None
) -> list[str]:
    from treebench.config.overrides import quote, search_path

    if root is not None:
        overrides = [*overrides, f"dataset.root={quote(str(Path(root)))}"]
    return [*overrides, *search_path(None if config_dir is None else Path(config_dir))]
