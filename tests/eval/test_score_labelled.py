"""`treebench score --labelled` and `--dependencies`."""

import pytest

from tests.eval.commands import as_json, output, refusal
from tests.random_trees import write
from treebench.config import compose
from treebench.experiment import run

GOLD = (
    "( (S (NP-SBJ (PRP we)) (VP (VBD saw) (NP (NP (NNS owls)) (SBAR (-NONE- 0))) "
    "(PP (IN with) (NP (NNS lamps)))) (. .)) )"
)


def files(folder, predicted):
    return write(folder / "gold", [GOLD]), write(folder / "predicted", [predicted])


@pytest.mark.parametrize(
    "predicted",
    [
        "(S (NP (PRP we)) (VP (VBD saw) (NP (NP (NNS owls)) "
        "(PP (IN with) (NP (NNS lamps)))) (. .)))",
        "(S (NP we) (VP saw (NP (NP owls) (PP with (NP lamps))) .))",
    ],
    ids=["tagged", "untagged"],
)
def test_one_wrong_attachment(tmp_path, capsys, predicted):
    paths = files(tmp_path, predicted)
    result = as_json(capsys, "score", *paths, "--labelled", "--dependencies")
    # Six brackets of seven. Only `with` has the wrong head.
    assert result["labelled"] == pytest.approx(
        dict.fromkeys(["precision", "recall", "f1"], 600 / 7)
    )
    assert result["dependencies"] == {"heads": 80, "relations": 80}
    text = output(capsys, "score", *paths, "--dependencies")
    assert "heads 80.00" in text and "head table english" in text and "F1" not in text
    other = as_json(capsys, "score", *paths, "--dependencies", "--heads", "right")
    # With every head on the right, all words depend on `lamps` in both trees.
    assert other["dependencies"]["heads"] == 100 and other["head_table"] == "right"


def test_a_supervised_run_gives_its_recorded_scores(tmp_path, capsys):
    record = run(compose(["model=treebank_pcfg", "train_trees=10", f"out={tmp_path}"]))
    result = as_json(capsys, "score", tmp_path, tmp_path, "--labelled", "--dependencies")
    assert result["labelled"] == record.test.labelled and result["labelled"]["f1"] < 100
    assert result["dependencies"] == record.test.dependencies


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--dependencies"], "predicted: these trees have no labels"),
        (["--labelled"], "predicted: these trees have no labels"),
        (["--heads", "left"], "only with --dependencies"),
        (["--dependencies", "--heads", "martian"], "martian"),
        (["--labelled", "--postprocess"], "leave --postprocess out"),
    ],
)
def test_refusals(tmp_path, flags, cause):
    paths = files(tmp_path, "(X we (X saw owls) with lamps .)")
    assert cause in refusal("score", *paths, *flags)


def test_marks_are_not_counted_under_another_treebanks_tag(capsys, tmp_path):
    gold = write(tmp_path / "gold", ["(IP (NP (NN 小狗)) (VP (VV 跑) (PU 。)))"])
    predicted = write(tmp_path / "predicted", ["(IP (NP (NN 小狗)) (VP (VV 跑)) (PU 。))"])
    result = as_json(capsys, "score", gold, predicted, "--labelled", "--dependencies")
    assert result["labelled"]["f1"] == result["dependencies"]["relations"] == 100
