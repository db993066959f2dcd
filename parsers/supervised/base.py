"""What all supervised parsers share: the way in for trees, the tagger, and backing off."""

import dataclasses
import time
from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from treebench.data.trees.heads import HeadTable
from treebench.data.trees.punctuation import looks_like_punctuation
from treebench.data.trees.transforms import bare
from treebench.data.trees.tree import NO_LABEL, Bracket, Sentence, Tree
from treebench.parsers.base import Parser, Training
from treebench.parsers.shared.storage import Arrays, open_model, save_model
from treebench.parsers.supervised import tagger
from treebench.parsers.supervised.counts import Counts, count_productions, pack, unpack
from treebench.parsers.supervised.grammars import chart
from treebench.parsers.supervised.grammars.markov import MarkovGrammar
from treebench.parsers.supervised.perceptron import Perceptron
from treebench.support.errors import TreebenchError
from treebench.support.options import check_options

_COARSE_VERTICAL = 2


class Example(NamedTuple):
    sentence: Sentence
    annotated: Tree
    """Its tree over the same words, with real tags, unary chains, function tags and traces."""


class Analysis(NamedTuple):
    tree: Tree
    """The parse, with the tags that the parser used."""
    backed_off: bool


@dataclass(frozen=True)
class TrainingData:
    """All that a model may learn from."""

    annotated: Sequence[Tree]
    trees: Sequence[Tree]
    """The same trees without function tags and traces."""
    dev: Sequence[Example]
    """The examples for early stopping. There may be none."""
    heads: HeadTable


@dataclass
class SupervisedParser(Parser):
    """Learns from trees, which reach it by `train_on_trees` and by no other way."""

    tags: Literal["predicted", "gold"]

    revision = 2  # Sentences that are in the test set too are not trained on.
    model_kind = "supervised"

    needs_heads: ClassVar[bool] = False

    stops_on_dev: ClassVar[bool] = False

    longest_piece: ClassVar[int] = chart.LONGEST
    """A longer sentence is parsed in pieces, and counts as backed off."""

    def __post_init__(self) -> None:
        check_options(self, "model.")

    @abstractmethod
    def _learn(self, data: TrainingData) -> dict[str, Counts]:
        """Count the model's events. The tables are saved, and handed to `_build`."""

    @abstractmethod
    def _build(self, counts: dict[str, Counts]) -> None:
        """Get ready to parse, after training or loading."""

    @abstractmethod
    def _brackets(self, sentences: Sequence[Sentence]) -> list[list[Bracket] | None]:
        """Each sentence's brackets, the upper of a unary chain first. None if it has no parse.

        Every tag is one that training saw.
        """

    def _arrays(self) -> Arrays:
        """What the model has learnt apart from counts."""
        return {}

    def _load_arrays(self, arrays: Arrays) -> None:
        return

    def _report(self, training: Training) -> Training:
        return training

    @property
    def needs_tags(self) -> bool:
        return self.tags == "gold"

    @property
    def uses_seed(self) -> bool:
        return False

    def revision_on(self, train: Sequence[Sentence], test: Sequence[Sentence]) -> int:
        learnt, tested = ({" ".join(s.forms).lower() for s in each} for each in (train, test))
        return 1 if self.revision == 2 and learnt.isdisjoint(tested) else self.revision

    def train(self, train: Sequence[Sentence], dev: Sequence[Sentence]) -> Training:
        raise TreebenchError(f"{type(self).__name__} learns from trees: call train_on_trees")

    def train_on_trees(
        self, train: Sequence[Example], dev: Sequence[Example], heads: HeadTable
    ) -> Training:
        started = time.process_time()
        annotated = [example.annotated for example in train]
        trees = [bare(tree) for tree in annotated]
        tagged_words = {pair for tree in trees for pair in zip(tree.tags, tree.words, strict=True)}
        words_by_tag = Counter(tag for tag, _ in sorted(tagged_words))
        self._known_tags = [tag for tag, _ in words_by_tag.most_common()]
        roots = Counter(tree.brackets[0][2] for tree in trees if tree.brackets)
        self._root_label = max(roots, key=roots.__getitem__, default=NO_LABEL)
        self._tagger = None
        if self.tags == "predicted":
            sentences = [example.sentence for example in train]
            self._tagger = tagger.Tagger.trained(sentences, [tree.tags for tree in trees])
        self._counts = self._learn(TrainingData(annotated, trees, dev, heads))
        self._counts["coarse"] = count_productions(trees, _COARSE_VERTICAL)
        self._get_ready()
        return self._report(Training(time.process_time() - started, len(train)))

    def parse(self, sentences: Sequence[Sentence]) -> list[Tree]:
        """Labelled trees without unary chains, as the unlabelled scores take them."""
        return [
            dataclasses.replace(analysis.tree.collapsed(), tags=sentence.tags)
            for sentence, analysis in zip(sentences, self.analyse(sentences), strict=True)
        ]

    def induced_trees(self, sentences: Sequence[Sentence]) -> list[Tree]:
        """The parses with their unary chains, and with the tags that the parser used."""
        return [analysis.tree for analysis in self.analyse(sentences)]

    def analyse(self, sentences: Sequence[Sentence]) -> list[Analysis]:
        tagged = self._tagged(sentences)
        cuts = [_cuts(sentence, self.longest_piece) for sentence in tagged]
        pieces = [
            sentence.keeping([start <= position < end for position in range(len(sentence))])
            for sentence, bounds in zip(tagged, cuts, strict=True)
            for start, end in pairwise(bounds)
        ]
        results = zip(pieces, self._brackets(pieces), strict=True)
        analyses = []
        for sentence, bounds in zip(tagged, cuts, strict=True):
            brackets, backed_off = [], False
            for first in bounds[:-1]:
                piece, found = next(results)
                if found is None:
                    found, backed_off = self._coarse.best(piece.tags)[0], True
                brackets += [(first + start, first + end, label) for start, end, label in found]
            if len(sentence) > 1 and all(each[:2] != (0, len(sentence)) for each in brackets):
                brackets.append((0, len(sentence), self._root_label))
                backed_off = True
            analyses.append(Analysis(sentence.labelled_tree(brackets), backed_off))
        return analyses

    def save(self, folder: Path) -> None:
        texts, arrays = pack(self._counts)
        if self._tagger:
            arrays |= self._tagger.perceptron.arrays("tagger")
        facts: dict[str, Any] = {
            "tags": self._known_tags,
            "root": self._root_label,
            "tables": list(self._counts),
            "texts": texts,
        }
        save_model(folder, facts, arrays | self._arrays())

    def load(self, folder: Path) -> None:
        with open_model(folder) as (facts, arrays):
            self._known_tags, self._root_label = facts["tags"], facts["root"]
            self._tagger = None
            if self.tags == "predicted":
                perceptron = Perceptron.from_arrays(tagger.TEMPLATES, "tagger", arrays)
                self._tagger = tagger.Tagger(sorted(self._known_tags), perceptron)
            self._counts = {name: unpack(name, facts["texts"], arrays) for name in facts["tables"]}
            self._load_arrays(arrays)
            self._get_ready()

    def _get_ready(self) -> None:
        vars(self).pop("_coarse", None)
        self._build(self._counts)

    @cached_property
    def _coarse(self) -> MarkovGrammar:
        """The grammar to back off to."""
        return MarkovGrammar(self._counts["coarse"], _COARSE_VERTICAL, horizontal=1, smoothing=1)

    def _tagged(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """The sentences with tags. An unseen gold tag becomes the tag with the most words."""
        if self._tagger:
            tags = self._tagger.tag(sentences)
        else:
            known, most_open = set(self._known_tags), self._known_tags[0]
            tags = [tuple([t if t in known else most_open for t in s.tags]) for s in sentences]
        return [dataclasses.replace(s, tags=each) for s, each in zip(sentences, tags, strict=True)]


def _cuts(sentence: Sentence, longest: int) -> list[int]:
    """The bounds of pieces of at most `longest` tokens, which end in punctuation if they can."""
    cuts = [0]
    while len(sentence) - cuts[-1] > longest:
        ends = range(cuts[-1] + longest, cuts[-1] + longest // 2, -1)
        after_marks = (end for end in ends if looks_like_punctuation(sentence.words[end - 1]))
        cuts.append(next(after_marks, ends[0]))
    return [*cuts, len(sentence)]
