"""CCL against the original program's trees, and against Table 2 of Li et al."""

import pytest

from tests.helpers import REFERENCE, load_corpus, make_parser, needs_data, needs_reference
from treebench.config import compose
from treebench.data.trees.brackets import scan
from treebench.data.trees.tree import NO_LABEL, Sentence
from treebench.eval.results.published import paper_cells
from treebench.experiment import run
from treebench.support.files import read_lines

SETTINGS = ["len10_nopunct", "len40_nopunct", "len40_punct"]


def tokens_read(name):
    """What the original was given: tokens alone, with every mark known by its form."""
    lines = [tuple(line.split(" ")) for _, line in read_lines(REFERENCE / "ccl" / f"{name}.txt.gz")]
    return [Sentence(line, (NO_LABEL,) * len(line), (False,) * len(line)) for line in lines]


def original_trees(name):
    path = REFERENCE / "ccl" / f"{name}.trees.gz"
    return [tree for _, tree in scan(read_lines(path), path)]


def over_words(parser, tree):
    marks = {mark.lower() for mark in parser.stop_words + parser.skipped_words}
    return tree.keeping([word.lower() not in marks for word in tree.words])


def differing(ours, theirs):
    """The numbers of the sentences whose lengths or brackets differ."""
    return [
        number
        for number, (one, other) in enumerate(zip(ours, theirs, strict=True))
        if (len(one), one.spans()) != (len(other), other.spans())
    ]


@needs_reference
def test_the_originals_brackets_on_the_wsj_sample():
    parser, sentences = make_parser("ccl"), tokens_read("wsj-sample")
    parser.train(sentences, [])
    trees = [over_words(parser, tree) for tree in parser.parse(sentences)]
    assert len(trees) == 3914
    assert differing(trees, original_trees("wsj-sample")) == []


@pytest.mark.slow
@needs_data
@needs_reference
@pytest.mark.parametrize("setting", SETTINGS)
def test_the_originals_brackets_on_keyaki(setting):
    parser, corpus = make_parser("ccl", f"data=ktb_{setting}"), load_corpus(f"data=ktb_{setting}")
    parser.train(corpus.train, [])
    trees = parser.parse(corpus.test)
    assert len(trees) == 3696
    with_marks = ".pp" if setting == "len40_punct" else ""
    assert differing(trees, original_trees(f"acl2020-{setting}{with_marks}")) == []


@pytest.mark.slow
@needs_data
@pytest.mark.parametrize("setting", SETTINGS)
def test_table_2(setting, tmp_path):
    scores = run(compose(["model=ccl", f"data=ktb_{setting}", f"out={tmp_path}"])).test
    for length in "len10", "all":
        for metric in "micro", "macro", "evalb":
            cell = paper_cells()["ktb", setting, "ccl", length, metric]
            if setting == "len40_punct":
                # The paper does not say which Japanese marks were stops, so ours are a guess.
                ours = round(scores.postprocessed[length][metric], 2)
                assert round(abs(ours - cell.f1_postprocessed), 2) <= 0.13
                assert scores.raw is None
            else:
                assert round(scores.raw[length][metric], 2) == cell.f1
