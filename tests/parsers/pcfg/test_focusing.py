"""Teachers and rewards move a grammar's trees."""

from pathlib import Path
from statistics import fmean

import pytest
import torch

from tests.helpers import (
    ROOT,
    call,
    error_line,
    make_parser,
    saved_in,
    sentence,
    small_overrides,
    succeed,
    write_bank,
)
from treebench.config import compose
from treebench.config.overrides import search_path
from treebench.data.trees.brackets import read_trees
from treebench.data.trees.tree import Sentence
from treebench.parsers.shared.training.progress import Position
from treebench.store.record import read_record
from treebench.support.files import write_lines

DATA = ("dataset=custom", "dataset.root=bank", "device=cpu", "threads=1")
QUICK = (*DATA, "trainer.max_epochs=3", "model.lr=0.05", "model.batch_size=4")


@pytest.fixture(autouse=True)
def _bank(project):
    write_bank(Path("bank"), (60, 8, 12))


def left_share(trees):
    """The share of the spans below the root that begin their sentence."""
    starts = [start for tree in trees for start, _ in tree.spans()[1:]]
    return starts.count(0) / len(starts)


@pytest.mark.parametrize("model", ["npcfg", "cpcfg", "tnpcfg", "rankpcfg", "snpcfg", "scpcfg"])
def test_the_loss_weighs_each_tree_by_its_votes(model):
    parser = make_parser(model, *small_overrides(model)[1:], "model.focus=1.5")
    left, right = [(0, 3), (0, 2)], [(0, 3), (1, 3)]
    batch = [sentence("a b c").attach(teachers=[left, left, right])]
    parser.initialise(batch)
    grammar = parser.network(parser.encode(batch).words)
    shares = grammar.posterior().log_probability([left, right])[0]
    # The root has three votes, [0, 2) two and [1, 3) one. Each vote weighs 1.5 / 3.
    expected = grammar.losses() - (shares + 0.5 * torch.tensor([5, 4])).logsumexp(0)
    torch.testing.assert_close(parser.sentence_losses(grammar, batch, Position(0, 0)), expected)


def test_a_student_follows_a_named_model_which_is_trained_once():
    student = "run", *small_overrides("snpcfg"), *QUICK
    left, right = (succeed(*student, f"teacher={side}branch") for side in "lr")
    assert left_share(read_trees(saved_in(left) / "test.pred")) > 0.8
    assert left_share(read_trees(saved_in(right) / "test.pred")) < 0.2
    assert "already finished" in succeed("run", "model=lbranch", *DATA).stderr
    first, second = map(
        read_record, map(saved_in, (left, succeed(*student, "teacher=lbranch", "seed=2")))
    )
    assert (first.group, first.kind) == (second.group, "unsupervised")
    assert first.variant["teacher"] == "Left-branching"


@pytest.mark.parametrize("model", ["snpcfg", "treebank_pcfg"])
def test_a_file_of_trees_teaches_as_the_model_that_made_them(model):
    student = [*small_overrides(model), *(QUICK if model == "snpcfg" else DATA)]
    gold = compose(DATA).corpus().gold("train")
    trees = [Sentence.of(t).tree([(0, end) for end in range(2, len(t))]) for t in gold]
    write_lines(Path("left.txt"), trees)
    by_file, by_name = (
        saved_in(succeed("run", *student, f"teacher={t}")) for t in ("left.txt", "lbranch")
    )
    assert (by_file / "test.pred").read_text() == (by_name / "test.pred").read_text()

    write_lines(Path("gold.txt"), gold)
    assert "holds the gold trees" in error_line(call("run", *student, "teacher=gold.txt"))
    write_lines(Path("short.txt"), trees[1:])
    assert "short.txt" in error_line(call("run", *student, "teacher=short.txt"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("model=npcfg teacher=ubound", "reads gold trees"),
        ("model=npcfg teacher=nobody", "no run, no file and no model"),
        ("model=ccm teacher=lbranch", "ccm is neither"),
        ("model=npcfg model.focus=2", "only with teacher="),
    ],
)
def test_what_cannot_teach_or_learn_is_refused(arguments, cause):
    assert cause in error_line(call("run", *arguments.split(), *DATA))


def test_the_examples_reward_moves_the_trees(monkeypatch):
    example = ROOT / "examples/span_reward"
    assert len((example / "rewarded_pcfg.py").read_text().splitlines()) < 60
    monkeypatch.syspath_prepend(example)
    small = *small_overrides("snpcfg")[1:], "model.warmup_steps=1", *search_path(example / "conf")

    def share_of_given(reward, given_spans=None):
        config = compose(["model=rewarded", f"model.reward={reward}", *small, *QUICK])
        parser, corpus = config.build_parser(), config.corpus()
        parser.given_spans = given_spans or parser.given_spans
        parser.train(corpus.train, corpus.dev)
        pairs = zip(parser.given_spans(corpus.train), parser.parse(corpus.train), strict=True)
        return fmean(span in tree.spans() for spans, tree in pairs for span in spans)

    def prefixes(train):
        return [[(0, end) for end in range(2, len(each))] for each in train]

    # The example's own spans overlap, so no tree can have them all. One tree has all prefixes.
    assert share_of_given(5) > share_of_given(0)
    assert share_of_given(5, prefixes) > 0.9 and share_of_given(0, prefixes) < 0.6


@pytest.mark.parametrize(
    ("teachers", "kind"),
    [
        ("branch", "unsupervised"),
        ("branch,attention", "pretrained"),
        ("attention,dop", "supervised"),
    ],
)
def test_a_student_is_tabled_with_what_its_teachers_were_made_from(teachers, kind):
    assert compose(["model=npcfg", f"teacher={teachers}"]).kind == kind
