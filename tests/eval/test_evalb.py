import hashlib
import os
import random
import subprocess

import pytest

from tests.eval.commands import call, output, refusal
from tests.eval.perturb import perturbed_pair, synthetic
from tests.helpers import DATA, cli, needs_data
from tests.random_trees import random_tree, reparsed, write
from treebench.data.trees.brackets import read_trees
from treebench.eval.scores import score

EVALB = os.environ.get("TREEBENCH_EVALB")

PARAMETERS = """
# Every keyword.
DEBUG 0
MAX_ERROR 100000
CUTOFF_LEN 6
LABELED {}
DELETE_LABEL TOP
DELETE_LABEL -NONE-
DELETE_LABEL ,
DELETE_LABEL ``
DELETE_LABEL ''
DELETE_LABEL TT
DELETE_LABEL_FOR_LENGTH -NONE-
QUOTE_LABEL ``
QUOTE_LABEL ''
QUOTE_LABEL POS
QUOTE_LABEL NN
EQ_LABEL ADVP PRT
EQ_LABEL PRT NP
EQ_LABEL T TT
EQ_WORD This this
"""


def write_pairs(folder, rng, trees, flags):
    pairs = [perturbed_pair(rng, tree) for tree in trees]
    if flags == "-D":
        # For the end of an unclosed bracket, EVALB's trace uses what an earlier line left behind.
        pairs = [pair for pair in pairs if pair[1].count("(") == pair[1].count(")")]
    gold, test = zip(*pairs, strict=True)
    return write(folder / "gold", gold), write(folder / "test", test)


def synthetic_arguments(folder, labelled, flags):
    rng = random.Random(0)
    files = write_pairs(folder, rng, synthetic(rng, 400), flags)
    return ["-p", write(folder / "prm", [PARAMETERS.format(labelled)]), *flags.split(), *files]


def summary_of(text):
    lines = text.split("-- All --")[1].split("-- len")[0].strip().splitlines()
    return {name.strip(): float(value) for name, value in (line.split("=") for line in lines)}


@needs_data
@pytest.mark.parametrize(("name", "parameters"), [("sample", "sample.prm"), ("bug", "new.prm")])
def test_prints_the_samples_that_come_with_evalb(name, parameters):
    folder = DATA / "evalb"
    result = cli("evalb", "-p", parameters, f"{name}.gld", f"{name}.tst", cwd=folder)
    assert result.returncode == 0
    assert result.stdout.encode() == (folder / f"{name}.expected").read_bytes()


# Digests of what EVALB itself prints for these files.
RECORDED = [
    (1, "", "bee38165fff71b2d"),
    (0, "-c3", "5c8569d189708982"),
    (1, "-d", "e9bd2f9dff118caf"),
    (1, "-D", "dc40b8de67f760ea"),
]


@pytest.mark.parametrize(("labelled", "flags", "digest"), RECORDED)
def test_prints_what_evalb_printed(tmp_path, capsys, labelled, flags, digest):
    text = output(capsys, "evalb", *synthetic_arguments(tmp_path, labelled, flags))
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == digest


@needs_data
@pytest.mark.skipif(not EVALB, reason="TREEBENCH_EVALB does not name EVALB's program")
@pytest.mark.parametrize("name", ["COLLINS", "acl2020", "new", "sample"])
@pytest.mark.parametrize(("flags", "step"), [("", 1), ("-d", 10), ("-D", 40)])
def test_equals_evalb_on_perturbed_real_trees(tmp_path, capsys, name, flags, step):
    paths = [*sorted(DATA.glob("wsj_sample/*.mrg")), *sorted(DATA.glob("keyaki/**/*.psd"))[::40]]
    trees = [tree for path in paths[::step] for tree in read_trees(path)]
    # EVALB overruns its buffers on larger ones.
    small = [
        tree
        for tree in trees
        if len(tree.brackets) < 100
        and len(str(tree).encode()) < (700 if flags == "-D" else 3000)
        and max(len(label) for _, _, label in tree.brackets) < 25
        and max(len(word.encode()) for word in tree.words) < 100
    ]
    files = write_pairs(tmp_path, random.Random(name), small, flags)
    arguments = ["-p", DATA / "evalb" / f"{name}.prm", "-e", "100000", *flags.split(), *files]
    theirs = subprocess.run([EVALB, *arguments], capture_output=True, encoding="utf-8", check=True)
    call("evalb", *arguments)
    ours = capsys.readouterr()
    assert ours.out.split("\n") == theirs.stdout.split("\n")
    assert [line.split(" in /")[0] for line in ours.err.split("\n")] == theirs.stderr.split("\n")


def test_the_evalb_score_of_a_run_is_what_evalb_prints(tmp_path, capsys):
    rng = random.Random(0)
    gold = [random_tree(rng, unary=0.2) for _ in range(200)]
    test = [reparsed(rng, tree, unary=0.2) for tree in gold]
    files = write(tmp_path / "gold", gold), write(tmp_path / "test", test)
    text = output(capsys, "evalb", "-p", write(tmp_path / "prm", ["LABELED 0"]), *files)
    expected = score(gold, test, "acl2020")["all"]["evalb"]
    assert summary_of(text)["Bracketing FMeasure"] == round(expected, 2)


def test_a_thousand_words(tmp_path, capsys):
    right = "(X (N w) " * 999 + "(N w)" + ")" * 999
    left = "(X " * 999 + "(N w)" + " (N w))" * 999
    text = output(capsys, "evalb", write(tmp_path / "g", [right]), write(tmp_path / "t", [left]))
    assert text.split("\n")[3].split()[5:] == ["1", "999", "999", "998", "1000", "1000", "100.00"]


def test_later_options_override_earlier_ones(tmp_path, capsys):
    trees = write(tmp_path / "trees", ["(S (A a) (B b))"])
    parameters = write(tmp_path / "prm", ["CUTOFF_LEN 7"])
    assert "len<=7 " in output(capsys, "evalb", "-c", 5, "-p", parameters, trees, trees)
    assert "len<=5 " in output(capsys, "evalb", trees, "-p", parameters, trees, "-c5")


def test_f_is_zero_where_evalb_divides_by_zero(tmp_path, capsys):
    files = write(tmp_path / "g", ["(S (A a) (B b))"]), write(tmp_path / "t", ["(T (A a) (B b))"])
    assert summary_of(output(capsys, "evalb", *files))["Bracketing FMeasure"] == 0


def test_stops_when_evalb_does(tmp_path, capsys):
    gold = write(tmp_path / "gold", ["(S (A a) (B b))"] * 3)
    test = write(tmp_path / "test", ["(S (A a) (B c))"] * 3)
    assert summary_of(output(capsys, "evalb", "-e2", gold, test))["Number of Error sentence"] == 3
    assert f"{test}:3: stopped after 3 errors" in refusal("evalb", "-e1", gold, test)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["(S (A a) (B b)))"], "1 : Bracketing is unbalanced (too many close bracket) in {}:1\n"),
        (["(S (A a) (B b)"], "1 : Bracketing is unbalanced (too many open bracket) in {}:1\n"),
        (["(S (A a) (B b))"] * 2, "2 : Number of lines unmatch (too many lines in test file)\n"),
    ],
)
def test_errors_that_do_not_stop_it(tmp_path, capsys, lines, message):
    test = write(tmp_path / "test", lines)
    call("evalb", write(tmp_path / "gold", ["(S (A a) (B b))"]), test)
    assert capsys.readouterr().err == message.format(test)


def test_files_saved_on_windows(tmp_path, capsys):
    lines = ["(S (A a) (, ,) (B b))", "", "(T (A é) (B b))"]
    plain = write(tmp_path / "plain", lines)
    parameters = write(tmp_path / "prm", ["DELETE_LABEL ,"])
    expected = output(capsys, "evalb", "-p", parameters, plain, plain)
    saved = tmp_path / "saved"
    saved.write_bytes("\r\n".join(["\ufefftree", "# a comment", *lines]).encode())
    parameters.write_bytes("\ufeff  delete_label\t, \r\n".encode())
    assert output(capsys, "evalb", "-p", parameters, plain, saved) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", ":1: the file holds no tree"),
        (b"(S a b)", ":1: the word 'a' has no tag"),
        (b"(S (A \xe9) (B b))", ":1: not utf-8 text"),
        pytest.param(b"(S " * 100_000 + b"a" + b")" * 100_000, ":1: the tree is nested", id="deep"),
    ],
)
def test_refuses_bad_trees(tmp_path, content, message):
    (tmp_path / "bad").write_bytes(content)
    good = write(tmp_path / "good", ["(S (A a) (B b))"])
    assert f"{tmp_path / 'bad'}{message}" in refusal("evalb", good, tmp_path / "bad")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("LABELED yes", "LABELED takes a number, not 'yes'"),
        ("DELETE_LABEL", "DELETE_LABEL has no value"),
        ("(S (A a))", "this is a tree"),
    ],
)
def test_refuses_bad_parameters(tmp_path, line, message):
    parameters = write(tmp_path / "prm", ["DEBUG 0", line])
    assert f"prm:2: {message}" in refusal("evalb", "-p", parameters, "gold", "test")
