"""The three transition systems, against their derivations and against enumeration."""

import math
import random
from itertools import product

import numpy as np
import pytest

from tests.helpers import load_corpus, needs_data
from tests.parsers.supervised.small import all_trees, random_bank, tagged, trained
from tests.random_trees import random_tree
from treebench.data.trees.heads import load_heads
from treebench.data.trees.transforms import bare
from treebench.data.trees.tree import Sentence
from treebench.parsers.supervised.beam import LABEL, POSITION, START, Store, search
from treebench.parsers.supervised.counts import count_productions
from treebench.parsers.supervised.perceptron import Perceptron
from treebench.parsers.supervised.transitions import left_corner, lr, shift_reduce
from treebench.parsers.supervised.transitions.automaton import Automaton

NO_BEAM = 1000
SHORT = [tags for length in (1, 2, 3) for tags in product("xy", repeat=length)]


def replayed(system, moves):
    """The start, end and label's number of what the moves complete, last first."""
    store, steps = Store(system), []
    state = store.first
    for move in moves:
        assert system.scores(store.rows, state)[0, move] > -np.inf
        state = store.advance(state, np.array([move]))
        start, end, label = store.rows[state[0], [START, POSITION, LABEL]].tolist()
        steps += [(start - system.starts[0], end - system.starts[0], label)] * bool(label)
    return steps[::-1]


def tree_from(tags, steps, symbols):
    return tagged(tags).labelled_tree((start, end, symbols[n]) for start, end, n in steps)


def test_a_left_corner_derivation_and_its_tree_determine_each_other():
    tables = trained("left_corner", random_bank(3)).tables
    trees = [tree for tags in ("x", "xy", "yxx") for tree in all_trees(tags)]
    assert len({tuple(left_corner.derivation(tree)) for tree in trees}) == len(trees) > 1000
    for tree in random.Random(0).sample(trees, 60) + trees[:3]:
        steps = [step for step in left_corner.derivation(tree) if step[0] != "shift"]
        moves = [tables.numbers[s[-1]] + (tables.labels + 1) * (s[0] == "close") for s in steps]
        moves[-1] = tables.labels  # The last attachment accepts.
        system = left_corner.Parsing([tagged(tree.tags)], tables)
        assert tree_from(tree.tags, replayed(system, moves), tables.symbols) == tree


def left_corner_score(tables, tree):
    total = 0
    for kind, *symbols in left_corner.derivation(tree)[1:]:
        phrase, latest, corner, *projected = (tables.numbers[symbol] for symbol in symbols)
        if kind == "shift":
            total += tables.shifts[latest, corner - tables.labels, phrase]
        else:
            outcome = projected[0] + tables.labels * (kind == "close")
            total += tables.moves[corner, phrase, latest][outcome]
    return float(total)


def lr_score(table, tree):
    if count_productions([tree], 1).keys() - table._productions.keys():
        return -math.inf
    steps = lr.actions(tree, table.automaton)
    table._fill()
    total = 0
    for state, lookahead, action in steps:
        items = table.reductions[state].tolist()
        move = 0 if action == lr.SHIFT or not table.item_labels[action] else items.index(action, 1)
        total += table.scores[state, table.numbers[lookahead] - table.labels, move]
    return float(total)


@pytest.mark.parametrize("model", ["left_corner", "lr"])
def test_without_a_beam_the_search_finds_the_best_of_all_trees(model):
    parser = trained(model, random_bank(4, size=60))
    module, score = (lr, lr_score) if model == "lr" else (left_corner, left_corner_score)
    tables = parser.table if model == "lr" else parser.tables
    found = search(module.Parsing([tagged(tags) for tags in SHORT], tables), NO_BEAM)
    for tags, steps, ours in zip(SHORT, found.completed(), found.final_scores(), strict=True):
        best = max(score(tables, tree) for tree in all_trees(tags))
        assert best > -math.inf
        assert ours == pytest.approx(best, abs=1e-4)
        assert score(tables, tree_from(tags, steps, tables.symbols)) == pytest.approx(
            best, abs=1e-4
        )


def test_left_corner_moves_and_shifts_are_distributions():
    tables = trained("left_corner", random_bank(5)).tables
    assert np.exp(tables.moves[:, :, :]).sum(axis=-1) == pytest.approx(1, abs=1e-5)
    assert np.exp(tables.shifts).sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_lr_actions_are_normalised_as_by_inui():
    table = trained("lr", random_bank(5)).table
    search(lr.Parsing([tagged("xyxxy")], table), NO_BEAM)
    for state, kernel in enumerate(table.automaton.kernels):
        by_lookahead = np.exp(table.scores[state]).sum(axis=1)
        if state == 0 or table._top_symbol(kernel) >= table.labels:
            assert by_lookahead.sum() == pytest.approx(1, abs=1e-5)
        else:  # Some lookaheads have no action at all.
            assert by_lookahead[by_lookahead > 0] == pytest.approx(1, abs=1e-5)


def test_the_states_of_the_textbook_grammar_of_expressions():
    rules = ["E E + T", "E T", "T T * F", "T F", "F [ E ]", "F id", "S E"]
    automaton = Automaton([tuple(rule.split()) for rule in rules], "S")
    assert len(automaton.kernels) == 1
    state = transitions = 0
    while state < len(automaton.kernels):
        targets = [automaton.goto(state, symbol) for symbol in [*"ETF+*[]", "id"]]
        transitions += sum(target is not None for target in targets)
        state += 1
    kernels = [" | ".join(" ".join(automaton.prefixes[n]) for n in k) for k in automaton.kernels]
    # An item is written as its rule up to the dot.
    assert sorted(kernels) == [
        *("E E +", "E E + T | T T", "E E | F [ E", "E E | S E", "E T | T T", "F ["),
        *("F [ E ]", "F id", "S", "T F", "T T *", "T T * F"),
    ]
    assert transitions == 22


def test_lr_parses_alike_after_it_has_dropped_its_states():
    parser, sentences = trained("lr", random_bank(6)), [tagged(tags) for tags in SHORT]
    before = parser.analyse(sentences)
    parser.table.forget()
    assert parser.analyse(sentences[::-1]) == before[::-1]


def rebuilds(trees):
    derivations = [shift_reduce.oracle(tree, load_heads("english")) for tree in trees]
    moves = shift_reduce.Moves(sorted({move for each in derivations for move in each}))
    idle = Perceptron(shift_reduce.TEMPLATES, len(moves.names), 16)
    for tree, derivation in zip(trees, derivations, strict=True):
        system = shift_reduce.Parsing([Sentence.of(tree)], idle, moves)
        steps = replayed(system, map(moves.names.index, derivation))
        assert Sentence.of(tree).labelled_tree(moves.brackets(steps)) == tree


def test_the_oracles_moves_rebuild_any_tree():
    rng = random.Random(7)
    rebuilds([bare(random_tree(rng, unary=0.2)) for _ in range(60)])


def wsj_trees():
    data = "dataset=wsj_sample", "setting=len40_punct", "protocol=corrected"
    return load_corpus(*data).annotated("train")


@needs_data
@pytest.mark.slow
def test_the_oracles_moves_rebuild_every_training_tree():
    rebuilds([bare(tree) for tree in wsj_trees()])


@needs_data
@pytest.mark.slow
def test_shift_reduce_fits_fifty_trees_exactly():
    """Updates stop after 20 passes, but the average takes longer to forget the early weights."""
    trees = [bare(tree) for tree in wsj_trees()[:50]]
    parser = trained("shift_reduce", trees, "model.epochs=100")
    assert parser.induced_trees([Sentence.of(tree) for tree in trees]) == trees
