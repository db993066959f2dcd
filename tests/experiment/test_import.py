"""`treebench import`, and the whole way from training to a table that holds outside trees."""

import json
from pathlib import Path

import pytest

from tests.helpers import call, error_line, saved_in, small_overrides, succeed, write_bank
from treebench.data.trees.brackets import parse_tree
from treebench.eval.results.systems import read_runs
from treebench.store.record import read_record

BANK = ["dataset=custom", "dataset.root=bank", "setting=len40_nopunct"]


@pytest.fixture(autouse=True)
def bank(project):
    write_bank(project / "bank", sizes=(40, 8, 30))


def outside(name, *overrides):
    """A file of trees as another program might leave it, and the record of the run behind it."""
    folder = saved_in(succeed("run", *BANK, "runs=elsewhere", *overrides))
    Path(name).write_bytes((folder / "test.pred").read_bytes().replace(b"\n", b"\r\n"))
    return read_record(folder)


def imported():
    [system] = read_runs(Path("runs")).systems
    return [run.record for run in system.runs]


@pytest.mark.parametrize("protocol", ["acl2020", "corrected", "kim2019"])
def test_files_become_the_seeds_of_a_row_with_the_scores_of_runs(protocol):
    choice = f"protocol={protocol}"
    records = [outside(f"lr={n}.txt", "model=random", f"seed={n}", choice) for n in (7, 8)]
    succeed("import", "lr=7.txt", "name=Theirs", *BANK, choice, "lr=8.txt")
    assert [(r.seed, r.title, r.imported) for r in imported()] == [
        (1, "Theirs", True),
        (2, "Theirs", True),
    ]
    assert [(r.test, r.signature) for r in imported()] == [(r.test, r.signature) for r in records]


def test_with_punctuation_the_trees_are_post_processed_too():
    record = outside("a.txt", "model=ccm", "setting=len40_punct")
    succeed("import", "a.txt", "name=Theirs", *BANK, "setting=len40_punct")
    assert imported()[0].test == record.test
    assert record.test.raw != record.test.postprocessed


def test_trees_without_the_marks_have_only_post_processed_scores():
    record = outside("unused.txt", "model=rbranch", "setting=len40_punct")
    outside("a.txt", "model=rbranch")
    succeed("import", "a.txt", "name=Theirs", *BANK, "setting=len40_punct")
    assert (imported()[0].test.raw, imported()[0].test.postprocessed) == (
        None,
        record.test.postprocessed,
    )


def test_one_word_sentences_may_be_left_out(project):
    with (project / "bank/test").open("a") as file:
        file.write("(S (UH yes))\n")
    record = outside("a.txt", "model=rbranch")
    lines = Path("a.txt").read_text().splitlines()
    Path("a.txt").write_text("\n".join(x for x in lines if len(parse_tree(x)) > 1))
    assert "one-word" in succeed("import", "a.txt", "name=Theirs", *BANK).stderr
    assert imported()[0].test == record.test


@pytest.mark.parametrize("name", ["../../up", "Kim et al. (2019), 日本", "${oc.env:HOME}", "2019"])
def test_a_name_is_only_text(name, project):
    outside("a.txt", "model=rbranch")
    folder = saved_in(succeed("import", "a.txt", f"name={name}", *BANK))
    assert folder.parents[1] == project / "runs"
    assert imported()[0].title == name


def test_a_seed_is_not_replaced_or_left_behind_in_silence():
    outside("right.txt", "model=rbranch")
    left = outside("left.txt", "model=lbranch")
    outside("random.txt", "model=random")
    succeed("import", "right.txt", "random.txt", "name=Theirs", *BANK)
    again = succeed("import", "right.txt", "random.txt", "name=Theirs", *BANK)
    assert "already finished" in again.stderr
    assert "holds other trees as seed 1" in error_line(
        call("import", "left.txt", "name=Theirs", *BANK)
    )
    forced = "import", "left.txt", "name=Theirs", *BANK, "force=true"
    assert "of an earlier import" in error_line(call(*forced))
    succeed(*forced, "seed=1")
    succeed("import", "left.txt", "name=Theirs", *BANK, "seed=3")
    assert [record.test == left.test for record in imported()] == [True, False, True]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.txt", "with name=NAME"),
        ("name=Theirs", "at least one file"),
        ("a.txt missing.txt name=Theirs", "missing.txt"),
        ("a.txt short.txt name=Theirs", "short.txt"),
        ("a.txt name=Theirs model=ccm", "import does not take model"),
        ("a.txt short.txt name=Theirs out=one", "give several files runs="),
        ("a.txt ./a.txt name=Theirs", "named twice"),
    ],
)
def test_nothing_is_imported_unless_all_can_be(arguments, cause):
    outside("a.txt", "model=rbranch")
    Path("short.txt").write_text("\n".join(Path("a.txt").read_text().splitlines()[:-3]))
    assert cause in error_line(call("import", *arguments.split(), *BANK))
    assert not Path("runs").exists()


def test_gold_trees_cannot_come_back_as_unsupervised():
    oracle = saved_in(succeed("run", "model=ubound", *BANK))
    for path in oracle, oracle / "test.pred":
        assert read_record(saved_in(succeed("import", path, "name=Theirs", *BANK))).kind == "oracle"


def test_an_imported_run_has_no_model():
    outside("a.txt", "model=rbranch")
    folder = saved_in(succeed("import", "a.txt", "name=Theirs", *BANK))
    assert "imported" in error_line(call("parse", folder, "a.txt"))
    assert "imported" in error_line(call("evaluate", folder, "split=dev"))


def test_from_training_to_a_table_beside_outside_trees(project):
    other = write_bank(project / "other", sizes=(20, 5, 25), skip=50)
    there = ["dataset=custom", f"dataset.root={other}", "dataset.name=other"]
    there += ["setting=len40_nopunct", "protocol=kim2019"]
    ours = []
    for seed in 1, 2:
        run = ["run", *small_overrides("npcfg"), *BANK, "protocol=kim2019", f"seed={seed}"]
        succeed(*run, "trainer.max_epochs=1")
        longer = succeed(*run, "trainer.max_epochs=2")
        assert "epoch 1:" not in longer.stderr and "epoch 2:" in longer.stderr
        mbr = succeed(*run, "trainer.max_epochs=2", "model.decoder=mbr")
        assert "epoch 2:" not in mbr.stderr
        ours.append(saved_in(succeed("evaluate", saved_in(mbr), *there, "runs=paper")))
        outside(f"{seed}.txt", "model=random", f"seed={seed}", *there)
    succeed("import", "1.txt", "2.txt", "name=Theirs", *there, "runs=paper")
    theirs = sorted(Path("paper").glob("*/Theirs*"))

    means = [
        sum(read_record(folder).test.raw["all"]["kim2019"] for folder in side) / 2
        for side in (ours, theirs)
    ]
    compared = json.loads(succeed("compare", ours[0], *ours, "--against", *theirs, "--json").stdout)
    assert compared["runs"] == {"a": 2, "b": 2}
    assert [compared["all"]["kim2019"][side] for side in "ab"] == pytest.approx(means)
    rows = succeed("tables", "paper").stdout.splitlines()
    for title, mean in zip(("trained on custom", "Theirs"), means, strict=True):
        row = next(line for line in rows if line.startswith("|") and title in line)
        assert f"{mean:.2f} ±" in row
    assert parse_tree(succeed("ensemble", *ours, *theirs).stdout.splitlines()[0])
