"""What a finished run's grammar holds, and how its symbols line up with the treebank's."""

import dataclasses
import random
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from treebench.data.trees.brackets import read_trees
from treebench.data.trees.tree import Tree
from treebench.eval.diagnostics.induced import Alignment
from treebench.eval.signature import Signature, digest_trees
from treebench.experiment.trained import TrainedParser
from treebench.experiment.training import limited
from treebench.parsers.shared.grammar import HasGrammar, InducedGrammar
from treebench.store.record import read_record
from treebench.store.run_folder import GOLD_FILE
from treebench.support.errors import TreebenchError

LONGEST_SAMPLE = 40
_DRAWS_FOR_A_SAMPLE = 100
_SAMPLES_IN_PLACE_OF_A_TEST_SET = 200


def describe_grammar(
    folder: Path,
    trained: TrainedParser,
    *,
    symbols: int,
    top: int,
    samples: int,
    seed: int,
    sentences: int | None,
) -> dict[str, Any]:
    """What `treebench grammar --format json` prints. `docs/reuse.md` describes it."""
    parser = trained.parser
    if not isinstance(parser, HasGrammar):
        raise TreebenchError(
            f"{trained.config.model_name} has no induced grammar; the PCFGs have, such as npcfg"
        )
    grammar = parser.induced_grammar()
    gold = limited(_gold_trees(folder), sentences)
    if gold:
        # The parser is given words and tags alone, as it was in the run.
        induced = parser.induced_trees(trained.prepare([(t.words, t.tags) for t in gold]))
        assert induced is not None
        pairs = list(zip(gold, induced, strict=True))
    else:
        pairs = [(tree, tree) for tree in _samples(grammar, _SAMPLES_IN_PLACE_OF_A_TEST_SET, seed)]
    numbers = {symbol: number for number, symbol in enumerate(grammar.symbols)}

    def part(alignment: Alignment) -> dict[str, Any]:
        agreement = alignment.many_to_one() if gold else None
        return {
            "in_use": len(alignment.labels),
            "many_to_one": dataclasses.asdict(agreement) if agreement else None,
            "symbols": [
                {
                    "symbol": symbol,
                    "uses": alignment.labels[symbol].total(),
                    "gold": dict(alignment.labels[symbol].most_common()) if gold else {},
                    "examples": [text for text, _ in alignment.texts[symbol].most_common(top)],
                    "rules": grammar.likeliest_rules(numbers[symbol], top),
                    "words": grammar.likeliest_words(numbers[symbol], top),
                }
                for symbol in alignment.commonest()[:symbols]
            ],
        }

    return {
        "model": trained.config.model_name,
        "symbols": len(grammar.symbols),
        "words": len(grammar.words),
        "sentences": len(gold),
        "root": grammar.likeliest_roots(top),
        "over_phrases": part(Alignment.of_phrases(pairs)),
        "over_words": part(Alignment.of_words(pairs)),
        "samples": [
            {"words": tree.words, "tree": str(tree)} for tree in _samples(grammar, samples, seed)
        ],
    }


def _gold_trees(folder: Path) -> Sequence[Tree]:
    """There are none if the run had only text."""
    record, path = read_record(folder), folder / GOLD_FILE
    if not (record.test.raw or record.test.postprocessed):
        return []
    trees = list(read_trees(path))
    if digest_trees(trees) != Signature.parse(record.signature).test:
        raise TreebenchError(f"{path}: these are not the trees that the run was scored on")
    return trees


def _samples(grammar: InducedGrammar, count: int, seed: int) -> list[Tree]:
    """Fewer than `count` if nearly all derivations are too long, as they are early in training."""
    rng = random.Random(seed)
    draws = (grammar.sample(rng, LONGEST_SAMPLE) for _ in range(count * _DRAWS_FOR_A_SAMPLE))
    return list(islice(filter(None, draws), count))
