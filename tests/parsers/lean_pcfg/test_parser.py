"""The leaning PCFG as a whole: its direction, its words, its marks and its grammar."""

from functools import cache
from itertools import islice, product

import numpy as np
import pytest

from tests.helpers import binary_trees, make_parser, sentence, small_overrides
from tests.parsers.lean_pcfg import oracle
from treebench import TreebenchError
from treebench.data.treebanks import demo
from treebench.data.trees.tree import Sentence
from treebench.parsers.lean_pcfg.words import Lexicon
from treebench.parsers.shared.charts.compiled_spans import by_span

TEXT = [Sentence.of(tree, (",", ".")) for tree in islice(demo.sample_trees("train"), 300)]


def mirrored(each):
    return Sentence(each.words[::-1], each.tags[::-1], each.punctuation[::-1])


@cache
def trained(*overrides, model="lean_pcfg", change=lambda each: each):
    parser = make_parser(model, *small_overrides(model)[1:], *overrides)
    return parser, parser.train([change(each) for each in TEXT], [])


def right_share(parser, sentences):
    """Of the spans that touch just one end of the sentence, the share that touch its right end."""
    bare = [each.keeping([not mark for mark in each.punctuation]) for each in sentences]
    edges = [
        end == len(tree)
        for tree in parser.parse(bare)
        for start, end in tree.spans()
        if (start == 0) != (end == len(tree))
    ]
    return np.mean(edges)


def test_mirrored_text_flips_the_direction_and_the_trees():
    (usual, report), (flipped, flipped_report) = trained(), trained(change=mirrored)
    assert (report.notes["direction"], flipped_report.notes["direction"]) == ("right", "left")
    gaps = [each.notes["direction_evidence"]["gap"] for each in (report, flipped_report)]
    assert gaps[0] == -gaps[1] > 0
    assert right_share(usual, TEXT) > 0.6
    assert right_share(flipped, [mirrored(each) for each in TEXT]) < 0.4


def test_a_given_direction_overrules_the_texts():
    parser, report = trained("model.direction=left")
    assert (report.notes["direction"], report.notes["direction_evidence"]["side"]) == (
        "left",
        "right",
    )
    assert right_share(parser, TEXT) < 0.4


def test_threads_and_further_grammars_change_no_grammar():
    few, more = trained()[0], trained("threads=2", "model.grammars=3")[0]
    for one, other in zip(few.voters, more.voters[:2], strict=True):
        assert all(map(np.array_equal, one, other))


def test_rare_words_are_known_by_their_ending():
    rare = [f"{letter}ed {letter * 3}" for letter in "abcdefghij"]
    lexicon = Lexicon.of([sentence(f"The 1,{n}00 , {pair}") for n, pair in enumerate(rare)], 3)
    symbols = list(lexicon.numbers)
    found = [symbols[n] for n in lexicon.text([sentence("THE 7 zed . aaa ZED")]).words]
    assert found == ["the", "N", "[-ed]", "[unk]", "[-ed]"]


def test_marks_between_words_are_edges_but_hyphens_are_not():
    text = Lexicon(["[unk]"]).text([sentence(", a - b , - c d .", ",.-"), sentence(", .")])
    assert text.after_mark.tolist() == [False, False, True, False, False, False]
    assert text.bounds.tolist() == [0, 4, 6]


def test_a_mark_draws_the_edge_of_a_phrase():
    parser = trained()[0]
    plain, marked = parser.span_marginals(
        [sentence("aa bb cc dd ee ff"), sentence("aa bb cc , dd ee ff")]
    )
    assert marked[0, 3] > plain[0, 3] and marked[2, 5] < plain[2, 4]
    assert sum(marked.values()) == pytest.approx(5) and marked[0, 4] == marked[3, 7] == 0


def test_the_perplexity_is_that_of_the_mixture_over_words_alone():
    parser = trained()[0]
    sentences = [sentence("the dog , slept ."), sentence("dog .")]
    words = parser.lexicon.text(sentences[:1]).words
    tables = [oracle.probabilities(each, parser.smoothing) for each in parser.voters]
    mean = np.mean([sum(oracle.masses(t, words, lambda *_: 1).values()) for t in tables])
    assert parser.perplexity(sentences) == pytest.approx(mean ** (-1 / 3), rel=1e-3)
    assert parser.sentence_log_probabilities(sentences)[1] == -np.inf


def test_the_induced_labels_are_the_likeliest_for_the_voted_tree():
    parser = trained()[0]
    grammar, marked = parser.induced_grammar(), sentence("the dog , slept .")
    (tree,), words = parser.induced_trees([marked]), parser.lexicon.text([marked]).words
    assert [tag == "MARK" for tag in tree.tags] == list(marked.punctuation)
    top, low = (grammar.symbols.index(label) for _, _, label in tree.brackets)
    tags = [grammar.symbols.index(tag) for tag in tree.tags if tag != "MARK"]

    def joint(top, low):
        """[tag, tag, tag]"""
        left, right = grammar.left, grammar.right
        if tree.brackets[1][0] == 0:
            above, link = [left[low], right[low], right[top]], left[top, low]
        else:
            above, link = [left[top], left[low], right[low]], right[top, low]
        leaves = (rule * grammar.lexicon[:, word] for rule, word in zip(above, words, strict=True))
        return grammar.root[top] * link * np.einsum("a,b,c->abc", *leaves)

    best = max(joint(*pair).max() for pair in product(range(24), repeat=2))
    assert joint(top, low)[tuple(tags)] == pytest.approx(best, rel=1e-9, abs=0)


def test_attention_is_added_to_the_log_of_the_same_grammars_vote():
    alone, joined = trained()[0], trained(model="lean_pcfg_xlmr")[0]
    sentences = [sentence("the dog saw a small bird")]
    (vote,), (figures,) = alone.span_marginals(sentences), joined.reader.of(sentences)
    heads, closure = (by_span(each, 6) for each in figures)
    scores = {
        tree: sum(np.log(vote[s] + 0.02) + 4.5 * closure[s] + heads[s] for s in tree)
        for tree in binary_trees(0, 6)
    }
    assert joined.parse(sentences)[0].spans() == list(max(scores, key=scores.get))
    total = np.logaddexp.reduce(list(scores.values()))
    expected = {s: sum(np.exp(x - total) for t, x in scores.items() if s in t) for s in vote}
    assert joined.span_marginals(sentences)[0] == pytest.approx(expected, abs=1e-4)


def test_a_text_of_lone_words_and_a_size_between_tiles_are_refused():
    with pytest.raises(TreebenchError, match="two words or more"):
        make_parser("lean_pcfg").train([sentence("yes ."), sentence("no")], [])
    with pytest.raises(TreebenchError, match=r"model\.nonterminals must be a multiple of 24"):
        make_parser("lean_pcfg", "model.nonterminals=30")
