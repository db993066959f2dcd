"""`treebench parse`."""

import shutil

import pytest

import treebench
from tests.helpers import cli, error_line
from treebench.data.trees.brackets import parse_tree
from treebench.support.limits import MAX_PARSE_TOKENS


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    return {
        name: treebench.train(model, "demo", setting, overrides=[f"runs={folder}", *more]).folder
        for name, model, setting, more in [
            ("tags", "ccm", "len10_punct", []),
            ("words", "ccm", "len10_punct", ["model.input=words"]),
            ("rbranch", "rbranch", "len10_nopunct", []),
            ("ubound", "ubound", "len10_nopunct", []),
        ]
    }


@pytest.mark.parametrize("name", ["tags", "words"])
@pytest.mark.parametrize(
    ("file", "flags"), [("test.pred", []), ("test.postprocessed", ["--postprocess"])]
)
def test_text_is_prepared_as_the_runs_test_set_was(name, file, flags, runs):
    expected = [parse_tree(line) for line in (runs[name] / file).read_text().splitlines()]
    words = [[word.upper().replace("[NUM]", "1,500") for word in tree.words] for tree in expected]
    lines = [
        " ".join(f"{w}/{t}" if name == "tags" else w for w, t in zip(row, tree.tags, strict=True))
        for row, tree in zip(words, expected, strict=True)
    ]
    result = cli("parse", runs[name], *flags, input="\n".join(lines))
    found = [parse_tree(line) for line in result.stdout.splitlines()]
    assert [list(tree.words) for tree in found] == words
    assert [tree.brackets for tree in found] == [tree.brackets for tree in expected]


def test_one_line_out_for_each_line_in(runs, tmp_path):
    too_long = "a " * (MAX_PARSE_TOKENS + 1)
    text = f"\ufeffThe (\tNew\u00a0York ) f(x) .\r\n\r\n{too_long}\r\n猫\r\n, .\r\n"
    (tmp_path / "in.txt").write_bytes(text.encode())
    result = cli("parse", runs["rbranch"], tmp_path / "in.txt")
    assert result.stdout.split("\n") == [
        "(X (X The) (X -LRB-) (X (X New\u00a0York) (X -RRB-) (X f-LRB-x-RRB-)) (X .))",
        "",
        "",
        "(X 猫)",
        "(X (X ,) (X .))",
        "",
    ]
    assert result.returncode == 1 and "in.txt:3: left empty" in result.stderr


@pytest.mark.parametrize("space", ["\u00a0", "\u3000"])
def test_a_line_with_only_unusual_spaces_is_one_token_and_says_so(space, runs):
    result = cli("parse", runs["rbranch"], input=f"a{space}b c\na{space}b\n")
    assert result.stdout.splitlines()[1] == f"(X a{space}b)"
    [warning] = result.stderr.splitlines()
    assert "standard input:2: read as one token" in warning


def test_what_cannot_be_parsed_is_explained(runs, tmp_path):
    untagged = cli("parse", runs["tags"], input="1/2/CD ./.\nthe dog\n")
    assert "standard input:2: 'the' has no tag; write each token as word/TAG" in error_line(
        untagged
    )
    assert "reads gold trees" in error_line(cli("parse", runs["ubound"], input="a"))
    assert "not a finished run" in error_line(cli("parse", tmp_path, input="a"))


def test_loading_a_run_imports_nothing_that_the_run_names(runs, tmp_path):
    folder = shutil.copytree(runs["rbranch"], tmp_path / "run")
    config = (folder / "config.yaml").read_text()
    (folder / "config.yaml").write_text(config.replace("treebench.parsers.baselines", "planted"))
    (tmp_path / "planted.py").write_text("open('was_run', 'w')")
    assert "--trust planted.RightBranching" in error_line(
        cli("parse", folder, input="a", cwd=tmp_path)
    )
    assert not (tmp_path / "was_run").exists()
