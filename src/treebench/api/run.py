"""A finished run, as the Python API hands it out."""

import html
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import nltk

from treebench.api.arguments import AnyPath, Overrides, as_overrides
from treebench.data.trees.brackets import read_trees
from treebench.data.trees.nltk_trees import to_nltk
from treebench.eval.scores import LENGTHS
from treebench.store.run_folder import (
    GOLD_FILE,
    HISTORY_FILE,
    PARTS,
    PREDICTED_FILE,
    TEXT_TREES_FILE,
)
from treebench.support.errors import TreebenchError
from treebench.support.files import shown

if TYPE_CHECKING:
    from treebench.experiment.inspection import Inspection
    from treebench.experiment.trained import Tokens, TrainedParser
    from treebench.parsers.base import Parser

Sentences = str | Iterable[Sequence[str | tuple[str, str]]]


class Run:
    """A finished run, as `train`, `induce` and `load_run` return it.

    `folder` is its path, and `metrics` is its `metrics.json` as a dict. The methods take
    `sentences` as running text in one string, or as lists of words. A model that reads tags needs
    lists of `(word, tag)` pairs.
    """

    def __init__(self, folder: Path, trust: str | None, device: str) -> None:
        from treebench.store.record import read_record

        self.folder = folder
        self._record = read_record(folder)
        self.metrics: dict[str, Any] = self._record.model_dump()
        self._trust, self._device = trust, device

    @cached_property
    def config(self) -> dict[str, Any]:
        """Every key of the run, as nested dicts: `run.config["model"]["name"]`."""
        from treebench.store.config_file import read_config

        return read_config(self.folder)

    @cached_property
    def history(self) -> list[dict[str, Any]]:
        """A dict for each epoch, for `pandas.json_normalize`. Some models keep no history."""
        from treebench.store.formats import read_json_lines

        return read_json_lines(self.folder / HISTORY_FILE, dict)

    @cached_property
    def predictions(self) -> list[nltk.Tree]:
        """The test set's trees, in the order of `gold`. For a run on text, the whole text's."""
        return self._trees(PREDICTED_FILE if self._scores() else TEXT_TREES_FILE)

    @cached_property
    def gold(self) -> list[nltk.Tree]:
        """The gold trees that the run was scored on. A run on text has none."""
        return self._trees(GOLD_FILE) if self._scores() else []

    @property
    def parser(self) -> "Parser":
        """The trained `Parser`, which is loaded on first use."""
        return self._trained.parser

    def parse(self, sentences: Sentences, *, postprocess: bool = False) -> list[nltk.Tree]:
        """A tree for each sentence. With `postprocess`, punctuation is attached by rule."""
        trees = self._trained.parse(self._tokens(sentences), postprocessed=postprocess)
        return [to_nltk(tree) for tree in trees]

    def log_probabilities(self, sentences: Sentences) -> list[float]:
        """The log probability of each sentence, in nats."""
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
        overrides: Overrides = (),
        config_dir: AnyPath | None = None,
    ) -> "Run":
        """Do what `treebench evaluate` does, and return the new run."""
        from treebench.experiment.evaluation import evaluate, evaluation_config

        named = {"dataset": dataset, "setting": setting, "split": split, "device": self._device}
        given = as_overrides(named, overrides, root, config_dir)
        config = evaluation_config(self.folder, given, self._trust)
        evaluate(self.folder, config)
        return Run(config.folder, self._trust, self._device)

    def __repr__(self) -> str:
        return f"<Run: {self._heading()}, in {shown(self.folder)}>"

    def _repr_html_(self) -> str:
        """The run as Jupyter shows it: its scores, or for a run on text, what was found."""
        from tabulate import tabulate

        from treebench.experiment.text_trees import describe

        if scores := self._scores():
            rows = [
                {"F1": f"{LENGTHS[length]}, {part}", **by_metric}
                for part, by_length in scores.items()
                for length, by_metric in by_length.items()
                if by_metric
            ]
            body = tabulate(rows, "keys", "html", floatfmt=".2f")
        else:
            found = describe([tree.leaves() for tree in self.predictions], self._record)
            body = f"<p>{html.escape(' '.join(found))}</p>"
        heading, folder = html.escape(self._heading()), html.escape(shown(self.folder))
        return f"<p><b>{heading}</b>, in <code>{folder}</code></p>{body}"

    def _heading(self) -> str:
        record = self._record
        return f"{record.title} on {record.dataset}, {record.setting}, seed {record.seed}"

    def _scores(self) -> dict[str, Any]:
        return {part: scores for part in PARTS if (scores := self.metrics["test"][part])}

    def _trees(self, name: str) -> list[nltk.Tree]:
        return [to_nltk(tree) for tree in read_trees(self.folder / name)]

    @cached_property
    def _trained(self) -> "TrainedParser":
        from treebench.experiment.trained import TrainedParser

        return TrainedParser(self.folder, trust=self._trust, device=self._device, threads=None)

    def _inspect(self, sentences: Sentences) -> "Inspection":
        from treebench.experiment.inspection import Inspection

        return Inspection(self._trained, self._tokens(sentences))

    def _tokens(self, sentences: Sentences) -> list["Tokens"]:
        if isinstance(sentences, str):
            from treebench.data.text import split_text

            sentences = split_text(sentences)
        parser = self.parser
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
