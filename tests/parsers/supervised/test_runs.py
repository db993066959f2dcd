"""Supervised runs: which trees reach the parser, what is recorded, and distillation."""

import random
import re
import shutil
from unittest import mock

import pytest

from tests.helpers import DATA, call, error_line, needs_data, succeed, write_bank
from tests.parsers.supervised.small import MODELS, random_bank, tagged, trained
from tests.random_trees import reparsed
from treebench import experiment
from treebench.config import compose
from treebench.data.trees.brackets import parse_tree
from treebench.data.trees.tree import Sentence, Tree
from treebench.experiment.supervision import draw
from treebench.parsers.supervised.base import SupervisedParser
from treebench.support.files import write_lines

COLLINS_PRM = "LABELED 1\nEQ_LABEL ADVP PRT\nDELETE_LABEL_FOR_LENGTH -NONE-\n" + "".join(
    f"DELETE_LABEL {label}\n" for label in ("TOP", "-NONE-", ",", ":", "``", "''", ".")
)


@pytest.fixture
def bank(project):
    return write_bank(project / "bank")


def keys(root, model, out, *more):
    data = "dataset=custom", f"dataset.root={root}", "dataset.heads=english", "setting=len40_punct"
    return [*data, f"model={model}", f"out={out}", *more]


def run(*arguments):
    return experiment.run(compose(keys(*arguments)))


def trees_in(path):
    return list(map(parse_tree, path.read_text("utf-8").splitlines()))


def falsified(bank, splits, *, tags=False):
    """A copy with random brackets and perhaps other tags, apart from those of punctuation."""
    copy, rng = shutil.copytree(bank, bank.with_name("false")), random.Random(0)
    for split in splits:
        trees = [reparsed(rng, tree, labels="PQ") for tree in trees_in(bank / split)]
        if tags:
            trees = [
                Tree(
                    t.words,
                    tuple(rng.choice("YZ") if x.isalpha() else x for x in t.tags),
                    t.brackets,
                )
                for t in trees
            ]
        write_lines(copy / split, trees)
    return copy


def lessons(*arguments):
    """What `train_on_trees` was handed in a run: the training and the stopping examples."""
    method = SupervisedParser.train_on_trees
    with mock.patch.object(
        SupervisedParser, method.__name__, autospec=True, side_effect=method
    ) as spy:
        run(*arguments)
    return spy.call_args.args[1:3]


def test_a_seeds_smaller_draws_lie_within_its_larger_ones():
    assert set(draw(500, 10, 1)) < set(draw(500, 30, 1)) < set(draw(500, None, 1))
    assert len(draw(500, 30, 1)) == 30 and draw(500, 30, 1) != draw(500, 30, 2)


def test_train_trees_is_all_that_the_parser_gets(bank):
    train, dev = lessons(bank, "shift_reduce", "few", "train_trees=5", "model.epochs=1")
    assert (len(train), dev) == (5, [])
    train, dev = lessons(bank, "shift_reduce", "all", "model.epochs=1")
    assert (len(train), len(dev)) == (40, 8)


def test_test_trees_and_tags_change_no_prediction(bank, project):
    for root in bank, falsified(bank, ["test"], tags=True):
        run(root, "treebank_pcfg", f"{root.name}.run")
    one, other = (trees_in(project / f"{name}.run/test.pred") for name in ("bank", "false"))
    assert [tree.brackets for tree in one] == [tree.brackets for tree in other]


def check_against_evalb(record, folder, parameters):
    files = folder / "test.labelled.gold", folder / "test.labelled.pred"
    whole = succeed("evalb", "-p", parameters, *files).stdout.split("-- All --")[1]
    figures = dict(reversed(re.findall(r"^(\S.*?) *= *([\d.]+)$", whole, re.MULTILINE)))
    assert int(figures["Number of Valid sentence"]) == record.timing.parse_sentences
    for ours, theirs in ("precision", "Precision"), ("recall", "Recall"), ("f1", "FMeasure"):
        assert f"{record.test.labelled[ours]:.2f}" == figures[f"Bracketing {theirs}"]
    assert 0 < record.test.labelled["f1"] < 100


def test_a_run_records_labelled_scores_that_equal_evalbs(bank, project):
    record = run(bank, "treebank_pcfg", "run", "train_trees=3")
    (project / "COLLINS.prm").write_text(COLLINS_PRM)
    check_against_evalb(record, project / "run", "COLLINS.prm")
    assert (record.kind, record.variant, record.uses_seed) == (
        "supervised",
        {"train_trees": 3},
        True,
    )
    assert 0 < record.test.dependencies["relations"] <= record.test.dependencies["heads"] < 100
    assert record.test.tagging_accuracy < 100 and record.training.notes["trees"] == 3
    assert all(tree == tree.collapsed() for tree in trees_in(project / "run/test.pred"))


@needs_data
@pytest.mark.slow
@pytest.mark.parametrize("tags", ["gold", "predicted"])
def test_labelled_scores_equal_evalbs_on_real_trees(project, tags):
    data = "dataset=wsj_sample", "setting=len40_punct", "protocol=acl2020", "train_trees=30"
    record = experiment.run(compose([*data, "model=shift_reduce", f"model.tags={tags}", "out=run"]))
    check_against_evalb(record, project / "run", DATA / "evalb/COLLINS.prm")
    # Under this protocol a sentence's own tags are partly labels of phrases.
    assert (record.test.tagging_accuracy > 95) == (tags == "gold")


@needs_data
@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "floor"), list(zip(MODELS, (67, 70, 68, 77, 76, 78), strict=True))
)
def test_quality_on_the_wsj_sample(project, model, floor):
    data = "dataset=wsj_sample", "setting=len40_punct", "protocol=corrected", "model.tags=gold"
    quicker = {
        "shift_reduce": ["model.epochs=2"],
        "dop": ["limit_eval=60"],
        "collins": ["limit_eval=60"],
    }
    record = experiment.run(compose([*data, f"model={model}", *quicker.get(model, [])]))
    assert record.test.raw["all"]["micro"] > floor


@pytest.mark.parametrize("model", MODELS)
def test_one_tree_of_one_word_is_enough_to_parse_anything(model):
    parser = trained(model, [parse_tree("(NN dog)")])
    analyses = parser.analyse([tagged("x"), tagged("xyz")])
    assert all(each.tree.is_nested() for each in analyses)


def test_a_long_sentence_is_parsed_in_pieces_and_counted():
    parser = trained("treebank_pcfg", random_bank(1))
    parser.longest_piece = 6
    short, long = parser.analyse([tagged("xyxyxy"), tagged("xy" * 10)])
    assert (short.backed_off, long.backed_off) == (False, True)
    assert long.tree.is_nested() and {(0, 6), (6, 12), (12, 18), (18, 20)} < set(long.tree.spans())


def test_a_student_gets_its_teachers_average_and_nothing_gold(bank, project):
    for model in "rbranch", "lbranch":
        run(bank, model, model)
    shutil.copytree("rbranch", "again")
    teachers = "teacher=lbranch,rbranch,again", "model.epochs=1"
    train, dev = lessons(bank, "shift_reduce", "student", *teachers)
    for sentence, tree in train + dev:
        assert tree.spans() == [(start, len(tree)) for start in range(len(tree) - 1)]
        assert sentence.tags == tree.tags
    false = falsified(bank, ["train", "dev"], tags=True)
    assert lessons(false, "shift_reduce", "other", *teachers) == (train, dev)

    record = run(bank, "shift_reduce", "student", *teachers)
    assert record.kind == "unsupervised" and record.test.labelled is None
    assert record.variant["teacher"] == "Left-branching + 2 × Right-branching"


def test_a_student_of_a_supervised_teacher_is_supervised(bank):
    run(bank, "rbranch", "plain")
    run(bank, "treebank_pcfg", "taught", "model.tags=gold")
    assert run(bank, "treebank_pcfg", "student", "teacher=plain,taught").kind == "supervised"


def test_a_teachers_path_is_not_the_runs_identity(bank, project):
    run(bank, "rbranch", "right")
    run(bank, "lbranch", "left")
    before = compose(keys(bank, "lr", "null", "teacher=right,left")).folder
    (project / "right").rename("moved")
    assert compose(keys(bank, "lr", "null", "teacher=left,moved")).folder == before
    assert compose(keys(bank, "lr", "null", "teacher=left")).folder != before


def test_a_head_tables_content_is_the_runs_identity(bank, project):
    def folder(name, content):
        (project / name).write_text(content)
        return compose([*keys(bank, "collins", "null"), f"dataset.heads={name}"]).folder

    first = folder("one.yaml", "default: left")
    assert folder("two.yaml", "default: left") == first != folder("one.yaml", "default: right")


def test_a_student_learns_from_plain_text(bank, project):
    write_lines(project / "text", (" ".join(tree.words) for tree in trees_in(bank / "train")))
    run(bank, "rbranch", "teacher")
    record = run(bank, "treebank_pcfg", "student", "teacher=teacher", "dataset.text=text")
    assert record.training.notes["trees"] == 36  # A tenth of the text is held out.


class Impostor(SupervisedParser):
    model_kind = "unsupervised"
    _learn = _build = _brackets = None


def test_a_class_that_claims_to_be_unsupervised_gets_no_tree(bank):
    config = compose(keys(bank, "treebank_pcfg", "run"))
    assert config.learns_from_trees
    config.parser_class = Impostor
    assert not config.learns_from_trees
    with pytest.raises(Exception, match="learns from trees"):
        Impostor("gold").train([Sentence(("a",), ("b",), (False,))], [])


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["train_trees=41"], "only 40 training trees"),
        (["dataset.heads=null"], "needs the heads of phrases"),
        (["dataset.heads=klingon"], "no head table klingon"),
        (["teacher=rbranch", "model.tags=gold"], "no gold tag"),
        (["teacher=ubound"], "cannot be a teacher"),
        (["teacher=nowhere"], "nowhere"),
        (["dataset.text=bank/train"], "dataset.text has none"),
    ],
)
def test_what_cannot_be_trained_is_refused(bank, more, cause):
    for teacher in {"rbranch", "ubound"} & {each.partition("=")[2] for each in more}:
        run(bank, teacher, teacher)
    assert cause in error_line(call("run", *keys(bank, "collins", "run", *more)))
