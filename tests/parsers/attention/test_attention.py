"""The heads' votes against enumeration, their cache, and their place in tables."""

import math
import shutil
from collections import Counter
from itertools import combinations, product
from unittest import mock

import numpy as np
import pytest

from tests.helpers import binary_trees, make_parser, sentence, succeed, tiny_encoder, write_bank
from treebench import TreebenchError
from treebench.parsers.shared.charts.compiled_spans import by_span
from treebench.parsers.shared.pretrained.spans import AttentionReader, closure, head_votes


def cheapest_tree(rows):
    def distance(one, other):
        return math.sqrt(1 - sum(np.sqrt(one / one.sum() * other / other.sum())))

    def cost(start, end):
        return np.mean([distance(*pair) for pair in combinations(rows[start:end], 2)])

    return min(binary_trees(0, len(rows)), key=lambda tree: sum(cost(*span) for span in tree))


@pytest.mark.parametrize("length", range(1, 7))
def test_a_vote_is_the_share_of_heads_whose_cheapest_tree_has_the_span(length):
    attention = np.random.default_rng(length).random((2, 3, length, length)) ** 3
    counts = Counter(span for layer in attention for rows in layer for span in cheapest_tree(rows))
    votes = by_span(head_votes(attention), length)
    assert votes == pytest.approx({span: counts[span] / 6 for span in votes})


@pytest.mark.parametrize("length", range(1, 7))
def test_closure_is_how_little_attention_passes_a_spans_edges(length):
    attention = np.random.default_rng(length).random((2, 3, length, length)) ** 3
    mean = (attention / attention.sum(axis=3, keepdims=True)).mean(axis=(0, 1))

    def log_passing(start, end):
        pairs = product(range(length), repeat=2)
        return np.log(
            1e-3 + sum(mean[a, b] for a, b in pairs if (start <= a < end) != (start <= b < end))
        )

    for (start, end), found in by_span(closure(attention), length).items():
        width = end - start
        usual = np.mean([log_passing(at, at + width) for at in range(length - width + 1)])
        assert found == pytest.approx(usual - log_passing(start, end), abs=1e-5)


def trained(folder):
    parser = make_parser("attention", f"model.transformer={folder}")
    parser.train([], [])
    return parser


def test_marks_are_read_but_begin_and_end_no_phrase():
    parser, marked = trained(tiny_encoder()), sentence("the cat , a dog and , the rest .")
    (tree,), (votes,) = parser.parse([marked]), parser.span_marginals([marked])
    assert len(tree.spans()) == 6
    assert sum(votes.values()) == pytest.approx(6)
    for start, end in {*tree.spans(), *(span for span in votes if votes[span])} - {(0, 10)}:
        assert not marked.punctuation[start] and not marked.punctuation[end - 1]


def test_votes_are_cached_by_text_and_by_weights(tmp_path):
    text = [sentence(f"the cat {'a' * n} b c") for n in range(1, 61)]
    first = trained(tiny_encoder()).span_marginals(text)
    other = shutil.copytree(tiny_encoder(), tmp_path / "other")
    with mock.patch.object(AttentionReader, "_read", side_effect=InterruptedError("not cached")):
        assert trained(other).span_marginals(text) == first
        with pytest.raises(InterruptedError):
            trained(other).parse(text[::-1])
        (other / "vocab.txt").write_text("other")
        with pytest.raises(InterruptedError):
            trained(other).parse(text)


def test_a_saved_model_refuses_a_transformer_that_has_changed(tmp_path):
    folder = shutil.copytree(tiny_encoder(), tmp_path / "encoder")
    parser = trained(folder)
    parser.save(tmp_path)
    (folder / "vocab.txt").write_text("other")
    with pytest.raises(TreebenchError, match="have changed since the model was saved"):
        parser.load(tmp_path)


def test_a_pretrained_row_stands_apart_and_is_never_bold(project):
    data = "dataset=custom", f"dataset.root={write_bank(project / 'bank')}"
    succeed("run", "model=attention", f"model.transformer={tiny_encoder()}", *data)
    succeed("run", "model=lbranch", *data)
    for layout in [], ["--by-dataset"], ["--rows", "attention,lbranch"]:
        printed = succeed("tables", "runs", "--length", "all", *layout).stdout
        *_, baseline, heading, row = [line for line in printed.splitlines() if line[:1] == "|"]
        assert baseline.startswith("| Left-branching") and "**" in baseline
        assert heading.startswith("| *Pretrained*")
        assert row.startswith("| Attention") and "**" not in row
        assert "upper bound and pretrained parsers aside" in printed
