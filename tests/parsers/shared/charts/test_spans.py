import math
from collections import Counter

import pytest
import torch
from torch.testing import assert_close

from tests.helpers import binary_trees, needs_gpu
from treebench.parsers.shared.charts.spans import Inside, best_trees, marginals, spans_of, table_of

MIXED = [3, 7, 1, 5, 2, 6, 4]


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    return request.param


@pytest.fixture(params=[*([n, n] for n in range(1, 8)), MIXED], ids=str)
def lengths(request):
    return request.param


@pytest.fixture(params=["random", "some ties", "all ties", "peaked"])
def scores(request, lengths, device):
    """The cells that no sentence uses are filled too."""
    torch.manual_seed(len(lengths) + max(lengths))
    values = torch.randn(len(lengths), max(lengths) + 1, max(lengths) + 1, dtype=torch.float64)
    kinds = {
        "random": values,
        "some ties": values.round(),
        "all ties": values * 0,
        "peaked": values * 1000,
    }
    return kinds[request.param].to(device).requires_grad_()


def membership(table, length):
    """[tree, start, end]: 1 where the tree has the span."""
    trees = binary_trees(0, length)
    result = torch.zeros(len(trees), *table.shape, dtype=table.dtype)
    for number, tree in enumerate(trees):
        for start, end in [*tree, *((i, i + 1) for i in range(length))]:
            result[number, start, end] = 1
    return result.to(table.device)


def totals(table, length):
    return (membership(table, length) * table).sum((1, 2))


def test_partition_entropy_and_marginals_equal_enumeration(scores, lengths):
    inside = Inside.of(scores, lengths)
    entropy, found = inside.entropy(), marginals(scores, lengths)
    for number, length in enumerate(lengths):
        each = totals(scores[number], length)
        logs = each.log_softmax(0)
        assert_close(inside.log_partition[number], each.logsumexp(0))
        assert_close(entropy[number], -(logs.exp() * logs).sum())
        expected = torch.einsum("t,tse->se", logs.exp(), membership(scores[number], length))
        assert_close(found[number], expected)


def test_the_best_tree_is_the_first_best_of_the_enumeration(scores, lengths):
    before = scores.detach().clone()
    for table, length, spans in zip(scores, lengths, best_trees(scores, lengths), strict=True):
        assert tuple(spans) == binary_trees(0, length)[totals(table, length).argmax()]
    assert torch.equal(scores, before)


def test_samples_have_the_right_frequencies_and_probabilities(scores, lengths):
    count = 1500
    inside = Inside.of(scores, lengths)
    trees = list(map(tuple, inside.sample(count)))
    found = inside.log_probability(trees)
    for number, length in enumerate(lengths):
        possible, drawn = binary_trees(0, length), trees[number * count :][:count]
        logs = totals(scores[number], length).log_softmax(0)
        places = {tree: place for place, tree in enumerate(possible)}
        assert_close(found[number], logs[[places[tree] for tree in drawn]])
        # Chernoff: a fair sampler exceeds this bound, for one tree, with probability under 2e-6.
        counts = Counter(drawn)
        for tree, probability in zip(possible, logs.exp().tolist(), strict=True):
            assert count * divergence(counts[tree] / count, probability) < 14


def divergence(share, probability):
    pairs = [(share, probability), (1 - share, 1 - probability)]
    return sum(seen * math.log(seen / max(due, 1e-300)) for seen, due in pairs if seen)


def test_samples_of_one_sentence_are_independent_in_their_subtrees():
    torch.manual_seed(0)
    counts = Counter(map(tuple, Inside.of(torch.zeros(1, 7, 7), [6]).sample(42_000)))
    assert len(counts) == 42
    # The 99.9th percentile of chi-squared with 41 degrees of freedom.
    assert sum((count - 1000) ** 2 / 1000 for count in counts.values()) < 74.7


def test_entropy_has_the_right_gradient():
    torch.manual_seed(0)
    scores = torch.randn(2, 5, 5, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda table: Inside.of(table, [4, 3]).entropy(), scores)


def test_equal_scores_count_the_trees():
    inside = Inside.of(torch.zeros(1, 41, 41, dtype=torch.float64), [40])
    catalan = math.comb(78, 39) // 40
    assert inside.log_partition.item() == pytest.approx(math.log(catalan))
    assert inside.entropy().item() == pytest.approx(math.log(catalan))


def test_a_table_is_filled_by_width():
    table = table_of([torch.tensor([[1, 2, 3]]), torch.tensor([[4, 5]]), torch.tensor([[6]])])
    assert table[0].tolist() == [[0, 1, 4, 6], [0, 0, 2, 5], [0, 0, 0, 3], [0, 0, 0, 0]]


def test_a_split_outside_its_span_is_refused():
    with pytest.raises(ValueError, match="cannot be split at 0"):
        spans_of(torch.zeros(1, 4, 4, dtype=torch.long), [3])
