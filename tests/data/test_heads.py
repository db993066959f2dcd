"""Head tables, binarisation and the dependency score."""

import random

import pytest

from tests.random_trees import random_tree
from treebench.data.trees.brackets import parse_tree
from treebench.data.trees.heads import load_heads
from treebench.data.trees.transforms import binarise, flattened, linked, unbinarise
from treebench.eval.diagnostics.dependencies import ROOT, arcs, dependency_scores
from treebench.eval.diagnostics.labelled import labelled_scores, with_gold_punctuation
from treebench.support.errors import TreebenchError

ENGLISH = load_heads("english")
RICE = parse_tree(
    "(S (NP (DT the) (JJ old) (NN man)) (VP (VBD ate) (NP (DT the) (NN rice)) (ADVP (RB slowly))))"
)
TO_VERB = parse_tree("(S (VP (VB saw) (NP (NN men)) (PP (IN with) (NP (NN hats)))) (. .))")
TO_NOUN = parse_tree("(S (VP (VB saw) (NP (NP (NN men)) (PP (IN with) (NP (NN hats))))) (. .))")


def test_one_arc_for_each_word():
    found = arcs(RICE, ENGLISH)
    assert [arc.head for arc in found] == [2, 2, 3, ROOT, 5, 3, 3]
    assert (found[2].relation, found[5].relation) == (("S", "VP", "NP"), ("VP", "TAG", "NP"))


def test_one_wrong_attachment_costs_one_arc():
    assert dependency_scores([TO_VERB], [TO_NOUN], ENGLISH) == {"heads": 75, "relations": 75}
    relabelled = parse_tree(str(TO_VERB).replace("(PP", "(SBAR"))
    assert dependency_scores([TO_VERB], [relabelled], ENGLISH) == {"heads": 100, "relations": 50}


def test_trees_without_labels_have_no_dependencies():
    with pytest.raises(TreebenchError, match="predicted trees have no labels"):
        dependency_scores([parse_tree("(S (A a) (B b))")], [parse_tree("(X (A a) (B b))")], ENGLISH)


def test_a_wrong_tag_on_a_mark_leaves_no_sentence_out():
    mistagged = parse_tree(str(TO_NOUN).replace("(. .)", "(NN .)"))
    assert labelled_scores([TO_VERB], [mistagged]) == labelled_scores([TO_VERB], [TO_NOUN])
    mended = labelled_scores([TO_VERB], [with_gold_punctuation(TO_VERB, mistagged)])
    assert (mended["precision"], mended["recall"]) == pytest.approx((500 / 6, 100))


@pytest.mark.parametrize(
    ("table", "label", "children", "head"),
    [
        ("english", "NP", "DT NN NNS JJ", 2),
        ("english", "NP", "NP PP , NP", 0),
        ("english", "NP", "NN , CC NN", 0),
        ("english", "NP", "NNP POS", 1),
        ("english", "VP", "VP MD VB", 1),
        ("english", "FRAG", "NP PP .", 1),
        ("japanese", "IP", "PP VB AX PU", 2),
        ("LEFT", "any", "`` A B", 1),
    ],
)
def test_heads(table, label, children, head):
    assert load_heads(table).head(label, children.split()) == head


def test_a_table_as_people_save_it(tmp_path):
    path = tmp_path / "heads.yaml"
    path.write_bytes(b"\xef\xbb\xbfDefault: Right\r\n\r\nrules:\r\n  NO ON: LEFT YES N\r\n")
    table = load_heads(str(path))
    assert [table.head(label, ["N", "YES", "A"]) for label in ("NO", "ON", "other")] == [1, 1, 2]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "a mapping"),
        ("rules: {}", "default: Field required"),
        ("default: left\nrule: {}", "rule: Extra inputs"),
        ("default: left\nrules:\n  NP: NN", "starts with 'NN'"),
        ("default: left\nrules:\n  NP: [[left]]", "rules.NP.0: .*valid string"),
        ("default: left\nrules: [", "heads.yaml:2: bad YAML"),
        ("default: left\nrules:\n  NP: left A\n  NP: left B", "heads.yaml:4: .*NP stands twice"),
        ("default: left\nrules:\n  NP: left A\n  S NP: left B", "two rules for NP"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, content, cause):
    (tmp_path / "heads.yaml").write_text(content)
    with pytest.raises(TreebenchError, match=cause):
        load_heads(str(tmp_path / "heads.yaml"))


@pytest.mark.parametrize(("vertical", "horizontal"), [(1, None), (2, 1), (3, 0)])
def test_binarising_can_be_undone(vertical, horizontal):
    rng = random.Random(0)
    for tree in (random_tree(rng, unary=0.2) for _ in range(100)):
        assert flattened(linked(tree), tree.words) == tree
        binary = binarise(tree, vertical, horizontal)
        assert all(len(node.children) <= 2 for node in linked(binary).top_down())
        assert unbinarise(binary) == tree
