"""Preparing data harms none of the user's files, and is not fooled by what lies among them."""

import pytest

from tests.data.test_custom import PARTS, TREES, custom, write
from tests.helpers import call, error_line, succeed
from treebench.data.trees.brackets import parse_tree
from treebench.data.trees.tree import Tree
from treebench.support.errors import TreebenchError

POOL = {"v1/a.mrg": "".join(TREES[:100]), "v1/b.mrg": "".join(TREES[100:])}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("force", ["force=false", "force=true"])
@pytest.mark.parametrize(
    "overrides",
    [
        ["dataset.root=custom/train", "out=custom"],
        ["dataset.root=custom", "out=link"],
        ["dataset.root=custom/train", "out=link"],
        ["out=custom"],
        ["dataset.root=other", "dataset.text=custom/dev", "out=custom"],
    ],
    ids=" ".join,
)
def test_prepare_never_writes_over_what_it_reads(project, monkeypatch, overrides, force):
    monkeypatch.setenv("TREEBENCH_DATA", str(project))
    write(project / "other", PARTS)
    (project / "link").symlink_to(write(project / "custom", PARTS))
    before = contents(project)
    assert "out=" in error_line(call("prepare", "dataset=custom", force, *overrides))
    assert contents(project) == before


def test_prepare_replaces_only_its_own_files(project):
    succeed("prepare", "out=out")
    succeed("prepare", "out=out", "setting=len40_punct")
    write(project, {"out/dev": "my notes"})
    before = contents(project)
    assert "out/dev was not written by" in error_line(call("prepare", "out=out"))
    assert contents(project) == before
    succeed("prepare", "out=out", "force=true")
    assert (project / "out/dev").read_text().startswith("(")


@pytest.mark.parametrize("name", ["train", "test.forms", "done.json", "../cleaned_punct/train"])
def test_a_cut_cache_is_made_again(tmp_path, monkeypatch, name):
    monkeypatch.setenv("TREEBENCH_CACHE", str(tmp_path / "cache"))
    whole = custom(write(tmp_path / "bank", PARTS))
    expected = whole.digest, whole.train, whole.test
    path = whole.folder / name
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:10]))
    if "cleaned" in name:
        (whole.folder / "done.json").unlink()
    again = custom(tmp_path / "bank")
    assert (again.digest, again.train, again.test) == expected


def test_plain_text_is_prepared_again_under_another_icu_and_a_treebank_is_not(
    tmp_path, monkeypatch
):
    write(tmp_path, {"text": "".join(f"The dog{'s' * n} slept.\n" for n in range(30))})
    bank = write(tmp_path / "bank", PARTS)

    def folders():
        return custom(bank).folder, custom(bank, f"dataset.text={tmp_path / 'text'}").folder

    of_trees, of_text = folders()
    monkeypatch.setattr("treebench.data.prepare.corpus.version", lambda package: "0.0")
    later_of_trees, later_of_text = folders()
    assert later_of_trees == of_trees
    assert later_of_text != of_text


def test_links_add_no_tree_twice(tmp_path):
    plain = custom(write(tmp_path, POOL)).digest
    (tmp_path / "latest").symlink_to("v1")
    (tmp_path / "v1/again.mrg").symlink_to("b.mrg")
    (tmp_path / "v1/up").symlink_to("..")
    assert custom(tmp_path).digest == plain


def test_a_link_may_not_put_test_trees_in_train(tmp_path):
    write(tmp_path, {f"{split}/a.mrg": text for split, text in PARTS.items()})
    (tmp_path / "train/more").symlink_to("../test")
    with pytest.raises(TreebenchError, match="would be trained on"):
        custom(tmp_path)


def test_our_own_output_under_the_root_is_not_read(project):
    plain = custom(write(project, POOL)).digest
    data = "dataset=custom", "dataset.root=."
    succeed("prepare", *data, "protocol=kim2019", "out=stamped")
    succeed("run", "-m", *data, "model=rbranch,lbranch")
    succeed("report", "runs")
    assert custom(project).digest == plain


def test_a_users_lower_case_trees_are_not_taken_for_our_output(tmp_path):
    trees = "".join(f"(IP (NN {noun}) (VV 飞))\n" for noun in "鸟鹰燕雁鸽鹤鸥蝶蜂蛾")
    write(tmp_path / "zh", dict.fromkeys(PARTS, trees))
    corpus = custom(tmp_path)
    assert len(corpus.train + corpus.dev + corpus.test) == 30


def test_names_that_differ_only_in_case_are_both_read(tmp_path):
    write(tmp_path, {"A.mrg": POOL["v1/a.mrg"], "a.mrg": POOL["v1/b.mrg"]})
    if len(list(tmp_path.iterdir())) == 1:
        pytest.skip("this file system ignores letter case")
    corpus = custom(tmp_path)
    assert len(corpus.train + corpus.dev + corpus.test) == len(TREES)


@pytest.mark.parametrize("value", ["3", "null", "[a]", "{encoding:3}", "{nothing:1}"])
def test_wrong_corrections_are_named(project, value):
    overrides = "~dataset.corrected", f"+dataset.corrected={value}"
    assert "dataset.corrected" in error_line(call("prepare", "out=out", *overrides))
    assert "corrected" in error_line(call("prepare", "out=out", f"dataset.corrected={value}"))


def test_a_label_with_brackets_or_spaces_is_written_so_that_it_can_be_read():
    tree = Tree(("he", "saw"), ("N P", "V"), ((0, 2, "S(saw)"),))
    assert str(parse_tree(str(tree))) == "(S-LRB-saw-RRB- (N_P he) (V saw))"


def test_one_file_is_not_both_dev_and_test(tmp_path):
    write(tmp_path, {"train.mrg": POOL["v1/a.mrg"], "dev_test.mrg": POOL["v1/b.mrg"]})
    with pytest.raises(TreebenchError, match="looks like both the dev and the test set"):
        custom(tmp_path)
