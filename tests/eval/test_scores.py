import random
from collections import Counter
from statistics import mean

import nltk
import pytest

from tests.random_trees import random_tree, reparsed
from treebench.data.protocols import find_protocol
from treebench.data.trees.brackets import parse_tree
from treebench.eval.diagnostics.details import Details
from treebench.eval.predictions.pairing import score_trees
from treebench.support.errors import TreebenchError

GOLD = "(S (NP (D the) (N dog)) (VP (V saw) (NP (D a) (N cat))))"


def details(pairs, protocol="acl2020"):
    tally = Details(find_protocol(protocol))
    for pair in pairs:
        tally.add(*(parse_tree(str(tree)) for tree in pair))
    return tally.summary()


def plain_spans(node, start=0):
    """Of every node above the tags, children first."""
    if node.height() == 2:
        return []
    spans, end = [], start
    for child in node:
        spans += plain_spans(child, end)
        end += len(child.leaves())
    return [*spans, (start, end)]


def plain_f1(gold, predicted):
    if not gold and not predicted:
        return 100
    matched = (Counter(gold) & Counter(predicted)).total()
    return 200 / (len(gold) / matched + len(predicted) / matched) if matched else 0


@pytest.mark.parametrize("protocol", ["acl2020", "corrected"])
def test_scores_equal_their_definitions(protocol):
    rng = random.Random(0)
    gold = [random_tree(rng, unary=0.15) for _ in range(300)]
    predicted = [reparsed(rng, tree, unary=0.15) for tree in gold]
    summary = details(zip(gold, predicted, strict=True), protocol)
    scores = score_trees(gold, predicted, protocol)

    for name, limit in ("len10", 10), ("all", 99):
        every, inner, sets, macro, kim = ([], []), ([], []), ([], []), [], []
        for number, pair in enumerate(zip(gold, predicted, strict=True)):
            if (length := len(pair[0])) > limit:
                continue
            both = [plain_spans(nltk.Tree.fromstring(str(tree))) for tree in pair]
            if protocol == "corrected":
                both[1] = [span for span in dict.fromkeys(both[1]) if span[1] - span[0] > 1]
            wide = [[(s, e) for s, e in spans if e - s > 1] for spans in both]
            proper = [[span for span in spans if span != (0, length)] for spans in wide]
            for side in 0, 1:
                every[side].extend((number, span) for span in both[side])
                inner[side].extend((number, span) for span in proper[side])
            macro.append(plain_f1(*proper))
            if length > 1:
                kim.append(plain_f1(*(set(spans[:-1]) for spans in wide)))
                for side in 0, 1:
                    sets[side].extend((number, span) for span in set(wide[side][:-1]))
        wanted = {"micro": plain_f1(*inner), "macro": mean(macro), "evalb": plain_f1(*every)}
        wanted |= {"kim2019": mean(kim), "kim2019_corpus": plain_f1(*sets)}
        assert scores[name] == pytest.approx(wanted)
        assert {metric: summary[name][metric]["f1"] for metric in wanted} == scores[name]


def test_a_worked_example():
    predicted = "(X (D the) (X (N dog) (V saw) (X (D a) (N cat))))"
    summary = details([(GOLD, predicted), ("(N yes)", "(N yes)")])
    assert summary["all"] == {
        "sentences": 2,
        "micro": pytest.approx({"precision": 50, "recall": 100 / 3, "f1": 40}),
        "macro": pytest.approx({"precision": 75, "recall": 200 / 3, "f1": 70}),
        "evalb": pytest.approx({"precision": 200 / 3, "recall": 50, "f1": 400 / 7}),
        "kim2019": pytest.approx({"precision": 50, "recall": 100 / 3, "f1": 40}),
        "kim2019_corpus": pytest.approx({"precision": 50, "recall": 100 / 3, "f1": 40}),
    }
    assert summary["labels"] == {
        "NP": {"gold": 2, "found": 1, "recall": 50},
        "VP": {"gold": 1, "found": 0, "recall": 0},
    }
    assert summary["widths"] == {2: summary["labels"]["NP"], 3: summary["labels"]["VP"]}


@pytest.mark.parametrize(
    ("gold", "predicted", "kim", "macro"),
    [
        ("(A a)", "(A a)", None, 100),
        ("(S (A a) (A a))", "(X (A a) (A a))", 100, 100),
        ("(S (A a) (A a) (A a))", "(X (A a) (X (A a) (A a)))", 0, 0),
        ("(S (VP (A a) (A a)))", "(X (A a) (A a))", 0, 100),
        ("(S (A a) (S (VP (A a) (A a))))", "(X (A a) (X (A a) (A a)))", 100, 200 / 3),
    ],
)
def test_where_kim2019_and_macro_part(gold, predicted, kim, macro):
    scores = details([(gold, predicted)])["all"]
    assert (scores["kim2019"]["f1"], scores["macro"]["f1"]) == (kim, macro)


def test_score_trees_postprocesses_by_gold_tags():
    gold = [parse_tree("(S (NP (D a) (N b)) (PU 、) (V c))")]
    predicted = [parse_tree("(X (X (X a) (X (X b) (X 、))) (X c))")]
    assert score_trees(gold, predicted)["all"]["micro"] == 0
    assert score_trees(iter(gold), predicted, postprocess=True)["all"]["micro"] == 100
    assert score_trees(gold, predicted, postprocess=True, punctuation_tags=[])["all"]["micro"] == 0


def test_score_trees_checks_its_input():
    gold = [parse_tree(GOLD)]
    with pytest.raises(TreebenchError, match="sentence 1 differs at token 5"):
        score_trees(gold, [parse_tree(GOLD.replace("cat", "rat"))])
    with pytest.raises(TreebenchError, match="has 1 sentence and <predicted> has 2"):
        score_trees(gold, gold * 2)
    with pytest.raises(TreebenchError, match="protocol must be"):
        score_trees(gold, gold, "acl")
