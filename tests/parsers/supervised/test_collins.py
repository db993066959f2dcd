"""Collins's models: their trees, their distributions, and the chart against enumeration."""

import math
from functools import cache
from itertools import combinations, pairwise, product

import pytest

from tests.parsers.supervised.small import trained, trees_of
from treebench.data.trees.heads import load_heads
from treebench.data.trees.transforms import bare
from treebench.data.trees.tree import Sentence
from treebench.parsers.supervised.counts import tag_symbol
from treebench.parsers.supervised.grammars.collins.model import GAP
from treebench.parsers.supervised.grammars.collins.trees import BASE_NP, TRACE, Phrase, prepared

BANK = trees_of("""
(S (NP-SBJ (DT the) (NN dog)) (VP (VBD saw) (NP (NN cats)) (NP-TMP (NN today))) (. .))
(S (NP-SBJ (NN cats)) (VP (VBD ran) (PP (IN to) (NP (DT the) (NN dog)))) (. .))
(S (NP-SBJ (NP (NN cats)) (PP (IN with) (NP (NN hats)))) (VP (VBD ran)))
(NP (NP (NN cats)) (SBAR (WHNP-1 (WDT that)) (S (NP-SBJ (-NONE- *T*-1)) (VP (VBD ran)))))
(NP (NP (NN hats)) (SBAR (WHNP-2 (WDT that)) (S (NP-SBJ (NN cats)) (VP (VBD saw) (NP (-NONE- *T*-2))))))
(S (NP-SBJ (NP (NN cats)) (, ,) (CC and) (NP (NN hats))) (VP (VBD saw) (S (NP-SBJ (-NONE- *)) (VP (VBD ran)))))
""")  # noqa: E501
UNPRUNED = "model.pruning=0", "model.margin=1000", "model.min_count=1"
every_version = pytest.mark.parametrize("version", [1, 2, 3])


@cache
def parser_of(version):
    return trained("collins", BANK, f"model.version={version}", *UNPRUNED)


def shown(phrase):
    name = phrase.label.lstrip("(") + "-C" * phrase.is_complement + "+gap" * phrase.has_gap
    return f"[{name} {' '.join(map(shown, phrase.children))}]" if phrase.children else name


def test_complements_and_gaps_are_marked():
    heads, base = load_heads("english"), f"[{BASE_NP} NN]"
    assert shown(prepared(BANK[0], heads, 2).children[1]) == f"[VP VBD [NP-C {base}] [NP {base}]]"
    assert "-C" not in shown(prepared(BANK[0], heads, 1))
    clause = prepared(BANK[4], heads, 3).children[1]
    assert shown(clause) == (
        f"[SBAR [WHNP WDT] [S-C+gap [NP-C {base}] [VP+gap VBD {TRACE}-C+gap]]]"
    )
    assert "gap" not in shown(prepared(BANK[4], heads, 2))


@every_version
def test_the_models_tree_gives_the_treebanks_back(version):
    for tree in BANK:
        assert (
            tuple(prepared(tree, load_heads("english"), version).brackets()) == bare(tree).brackets
        )


@every_version
def test_each_distribution_sums_to_one(version):
    parser = parser_of(version)
    for kind, distribution in parser.model.distributions.items():
        seen = {event[:-1] for event in parser._counts[kind]}
        assert seen or (kind == "gap" and version < 3)
        for context in seen | {(*each[:-1], "new") for each in seen if each}:
            outcomes = parser.model.vocabulary if kind == "word" else distribution.outcomes(context)
            total = sum(math.exp(distribution.log_probability(context, o)) for o in outcomes)
            assert total == pytest.approx(1)


@every_version
def test_the_charts_score_is_that_of_its_tree_from_the_top_down(version):
    parser = parser_of(version)
    for annotated in BANK:
        tree = bare(annotated)
        root, score = parser.best(Sentence.of(tree))
        text = parser.model.text(tree.words, tree.tags)
        assert score == pytest.approx(parser.model.log_probability(root, text))
        own = prepared(annotated, load_heads("english"), version)
        assert score >= parser.model.log_probability(own, text) - 1e-9 > -math.inf
    assert (TRACE in shown(parser.best(Sentence.of(bare(BANK[4])))[0])) == (version == 3)


def enumerated(model, text):
    """Every tree that has any probability. These sentences need no chain of more than three."""

    def is_possible(phrase):
        gaps = sum(child.has_gap for child in phrase.children)
        # Only an SBAR, which has the wh-word, takes a gap that its own label does not have.
        if gaps != phrase.has_gap and (
            phrase.has_gap or phrase.children[phrase.head_child].has_gap
        ):
            return False
        events = list(text.events(phrase))[2:]
        return all(model.distributions[k].log_probability(c, o) > -math.inf for k, c, o in events)

    def marked(phrase, is_complement):
        return Phrase(
            *(phrase.label, phrase.start, phrase.end, phrase.head_word, phrase.children),
            *(phrase.head_child, is_complement, phrase.has_gap),
        )

    def above(row):
        edges = [*(child.start for child in row), row[-1].end]
        traces = [Phrase(TRACE, at, at, -1, is_complement=True, has_gap=True) for at in edges]
        rows = [row, *([*row[:n], trace, *row[n:]] for n, trace in enumerate(traces))]
        for children in rows:
            for index, head in enumerate(children):
                for parent in model.parents.get(head.label, ()):
                    marks = (
                        [c] if c is head or c.label == TRACE else [c, marked(c, True)]
                        for c in children
                    )
                    for chosen in product(*marks):
                        label, _, gap = parent.partition(" ")
                        phrase = Phrase(
                            label, edges[0], edges[-1], head.head_word, [*chosen], index
                        )
                        phrase.has_gap = gap == GAP
                        if is_possible(phrase):
                            yield phrase

    @cache
    def over(start, end):
        level = [Phrase(tag_symbol(text.tags[start]), start, end, start)] * (end - start == 1)
        for size in range(1, end - start):
            for cuts in combinations(range(start + 1, end), size):
                for row in product(*(over(*span) for span in pairwise((start, *cuts, end)))):
                    level += above(list(row))
        found = level
        for _ in range(3):
            level = [phrase for child in level for phrase in above([child])]
            found = found + level
        return found

    return [root for root in over(0, len(text.words)) if not root.has_gap]


@every_version
@pytest.mark.parametrize("text", ["cats/NN that/WDT ran/VBD", "dog/NN saw/VBD new/NN"])
def test_without_pruning_the_chart_finds_the_best_of_all_trees(version, text):
    words, tags = zip(*(token.split("/") for token in text.split()), strict=True)
    parser = parser_of(version)
    text = parser.model.text(words, tags)
    scores = [parser.model.log_probability(root, text) for root in enumerated(parser.model, text)]
    assert sum(score > -math.inf for score in scores) > 1
    assert parser.best(Sentence(words, tags, (False,) * 3))[1] == pytest.approx(max(scores))
