"""The treebank PCFG against NLTK, and DOP against a sum over explicit fragments."""

import math
from collections import Counter, defaultdict
from functools import cache
from itertools import product

import nltk
import pytest

from tests.parsers.supervised.small import random_bank, tagged, trained, trees_of
from treebench.parsers.supervised.counts import (
    TOP,
    count_productions,
    is_tag,
    symbol_of,
    tag_symbol,
    under_top,
)
from treebench.parsers.supervised.grammars.dop import max_constituents
from treebench.parsers.supervised.grammars.markov import MarkovGrammar


def over_tags(node, vertical, above=()):
    if not node.children:
        return node.label
    labels = (node.label, *above)[:vertical]
    return nltk.Tree("^".join(labels), [over_tags(c, vertical, labels) for c in node.children])


@pytest.mark.parametrize("vertical", [1, 2])
def test_the_best_probability_is_that_of_nltk(vertical):
    trees = random_bank(1)
    rules = [rule for tree in trees for rule in over_tags(under_top(tree), vertical).productions()]
    grammar = nltk.induce_pcfg(nltk.Nonterminal(TOP), rules)
    probabilities = {(rule.lhs(), rule.rhs()): rule.prob() for rule in grammar.productions()}
    options = f"model.vertical={vertical}", "model.horizontal=null", "model.smoothing=0"
    ours = trained("treebank_pcfg", trees, *options).grammar
    parsed = 0
    for tags in (tags for length in range(1, 5) for tags in product("xy", repeat=length)):
        best = next(nltk.ViterbiParser(grammar).parse(tags), None)
        brackets, score = ours.best(tags)
        assert math.exp(score) == pytest.approx(best.prob() if best else 0, rel=1e-9)
        if best:
            parsed += 1
            found = over_tags(under_top(tagged(tags).labelled_tree(brackets)), vertical)
            own = math.prod(probabilities[rule.lhs(), rule.rhs()] for rule in found.productions())
            assert own == pytest.approx(best.prob(), rel=1e-9)
    assert parsed > 20


@pytest.mark.parametrize(("vertical", "horizontal"), [(1, 0), (2, 1), (3, None)])
def test_the_smoothed_grammar_is_a_distribution(vertical, horizontal):
    productions = count_productions(random_bank(2), vertical)
    grammar = MarkovGrammar(productions, vertical, horizontal, smoothing=2).grammar
    totals = Counter()
    for rules in grammar._binary, grammar._upward:
        for parent, probability in zip(rules.targets, rules.probabilities, strict=True):
            totals[parent] += probability
    assert list(totals.values()) == pytest.approx([1] * len(totals))


def test_smoothing_gives_a_parse_to_an_order_never_seen():
    trees = trees_of("(S (NP (DT the) (NN dog)) (VP (VB ran)))")
    sentence = tagged(["VB", "NN", "DT"])
    [plain] = trained("treebank_pcfg", trees, "model.smoothing=0").analyse([sentence])
    [smoothed] = trained("treebank_pcfg", trees).analyse([sentence])
    assert (plain.backed_off, smoothed.backed_off) == (True, False)
    assert plain.tree.is_nested() and smoothed.tree.is_nested()


THREE = """
(S (NP (N she)) (VP (V saw) (NP (NP (N men)) (PP (P with) (NP (N hats))))))
(S (NP (N men)) (VP (VP (V saw) (NP (N hats))) (PP (P with) (NP (N glasses)))))
(S (NP (N she)) (VP (V wore) (NP (N hats)) (PP (P in) (NP (N town)))))
"""


def fragments(node, words):
    """A fragment is a symbol and its children: fragments, words, or a bare symbol for a cut."""
    if not node.children:
        return [(symbol_of(node), words[node.start])]
    ways = [[(symbol_of(child),), *fragments(child, words)] for child in node.children]
    return [(node.label, *below) for below in product(*ways)]


def explicit_posteriors(trees, estimator, words, tags):
    weights = defaultdict(Counter)
    for tree in trees:
        for node in under_top(tree).top_down():
            found = fragments(node, tree.words)
            for fragment in found:
                weights[fragment[0]][fragment] += 1 if estimator == "dop1" else 1 / len(found)

    @cache
    def derived(fragment, start, end):
        """For each set of labelled spans that it can give, the probability of that."""
        symbol, *below = fragment
        found = Counter()
        if not below:
            for each, weight in weights[symbol].items():
                for spans, probability in derived(each, start, end).items():
                    found[spans] += probability * weight / weights[symbol].total()
        elif is_tag(symbol):
            if (end - start, symbol, below) == (1, tag_symbol(tags[start]), [words[start]]):
                found[frozenset()] = 1
        elif len(below) == 1:
            for spans, probability in derived(below[0], start, end).items():
                found[spans | {(start, end, symbol)}] += probability
        else:
            for split in range(start + 1, end):
                halves = derived(below[0], start, split), derived(below[1], split, end)
                for (left, p), (right, q) in product(*(half.items() for half in halves)):
                    found[left | right | {(start, end, symbol)}] += p * q
        return found

    parses, posteriors = derived((TOP,), 0, len(words)), Counter()
    assert len(parses) > 1
    for spans, probability in parses.items():
        posteriors.update(dict.fromkeys(spans, probability / parses.total()))
    return posteriors


@pytest.mark.parametrize("estimator", ["dop1", "equal_weights"])
@pytest.mark.parametrize("text", ["she saw hats with men", "men wore glasses in town with hats"])
def test_goodmans_reduction_equals_a_sum_over_explicit_fragments(estimator, text):
    trees, words = trees_of(THREE), text.split()
    tags = "NVNPNPN"[: len(words)]
    parser = trained("dop", trees, f"model.estimator={estimator}")
    found = parser.reduction.posteriors(words, tags, pruning=0)
    wanted = explicit_posteriors(map(parser.binarised, trees), estimator, words, tags)
    assert {k: v for k, v in found.items() if not is_tag(k[2])} == pytest.approx(dict(wanted))
    assert any(0.01 < posterior < 0.99 for posterior in wanted.values())


def test_dop_keeps_the_constituents_that_are_together_the_most_likely():
    posteriors = {(0, 4, "S"): 1, (1, 3, "A"): 0.5, (0, 2, "B"): 0.4, (2, 4, "C\tD"): 0.4}
    assert max_constituents(posteriors, 4, 0) == [
        (0, 4, "S"),
        (0, 2, "B"),
        (2, 4, "C"),
        (2, 4, "D"),
    ]
    assert max_constituents(posteriors, 4, 0.35) == [(0, 4, "S"), (1, 3, "A")]
    assert max_constituents(posteriors, 4, 0.6) == [(0, 4, "S")]
