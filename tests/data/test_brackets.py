import csv
import gzip
import io
import logging
import random
import re
from pathlib import Path

import nltk
import pytest

from tests.random_trees import WORDS, random_tree, write, written
from treebench.data.trees.brackets import UNTAGGED, Syntax, parse_tree, read_trees, scan
from treebench.data.trees.tree import Tree, escape
from treebench.support.errors import TreebenchError

SPACED_WORDS = (*WORDS, "1\u00a0000", "\u3000", "a\u2028b", "\x85", "a\x1fb", "\\", '""', "/*")


def trees(seed, size=60, **options):
    rng = random.Random(seed)
    return [
        random_tree(rng, **{"words": SPACED_WORDS, "unary": 0.2, **options}) for _ in range(size)
    ]


def read(tmp_path, content, **options):
    path = tmp_path / "trees"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_trees(path, **options))


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def test_what_is_written_is_read_back():
    for tree in trees(0, 500):
        assert parse_tree(str(tree)) == tree


def test_agrees_with_nltk():
    for tree in trees(1, 200, words=WORDS):
        theirs = nltk.Tree.fromstring(str(tree))
        ours = parse_tree(theirs.pformat(margin=20))
        assert list(zip(ours.words, ours.tags, strict=True)) == theirs.pos()
        phrases = [node for node in theirs.subtrees() if node.height() > 2]
        assert [(end - start, label) for start, end, label in ours.brackets] == [
            (len(node.leaves()), node.label()) for node in phrases
        ]


@pytest.mark.parametrize("seed", range(5))
def test_white_space_makes_no_difference(tmp_path, seed):
    rng = random.Random(seed)
    wanted = trees(seed)
    tokens = re.findall(r"[()]|[^ ()]+", " ".join(map(str, wanted)))
    text = ""
    for token in tokens:
        may_touch = token in "()" or text[-1] in "()"
        text += rng.choice([" ", "  ", "\t", "\n", "\r\n  ", "\n\n", *[""] * 6 * may_touch]) + token
    assert read(tmp_path, text) == wanted


SAVED = {
    "crlf and bom": lambda lines: "\ufeff" + "\r\n".join(lines),
    "cr": "\r".join,
    "concatenated": lambda lines: "".join(f"\ufeff{line}\n" for line in lines),
    "blank lines": lambda lines: "\n \n" + " \t\n\n".join(lines) + "\n\n",
    "one line": " ".join,
    "outer bracket": lambda lines: "\n".join(f"( {line})" for line in lines),
    "root": lambda lines: "\n".join(f"(ROOT {line})" for line in lines),
    "top": lambda lines: "\n".join(f"(top\n  {line}\n)" for line in lines),
    "comments": lambda lines: "".join(f"# id = (1\n;; (a b)\n<s n=1>\n{x} # ok)\n" for x in lines),
    "block comments": lambda lines: "".join(f"/* (\n(A b)\n*/ /**/ {x}\n" for x in lines),
    "penn notice": lambda lines: "\n".join(["*x*x*x*", "*x* Copyright (C) 1995 *x*", *lines]),
    "header": lambda lines: "\n".join(["Trees (test set)", "", "tree", *lines]),
    "numbered": lambda lines: "\n".join(f"{n}. {line}" for n, line in enumerate(lines)),
    "text column": lambda lines: "\n".join(f"wsj_1\tThe dog\t{line}" for line in lines),
    "csv": lambda lines: table([("id", "tree", ""), *(("s1", x, "") for x in lines), [""] * 3]),
    "semicolons": lambda lines: table([(*each, "") for each in enumerate(lines)], delimiter=";"),
    "all quoted": lambda lines: table([("", "x"), *enumerate(lines)], quoting=csv.QUOTE_ALL),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it(tmp_path, form):
    wanted = trees(2)
    assert read(tmp_path, SAVED[form](list(map(str, wanted)))) == wanted


def test_a_long_quoted_cell(tmp_path):
    wanted = [Tree(("w" * 100,) * 2000, ("N",) * 2000, ((0, 2000, "S"),))]
    assert read(tmp_path, f'"{wanted[0]}"') == wanted


def test_a_header_is_reported_once(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("treebench"), "propagate", True)
    caplog.set_level(logging.INFO, "treebench")
    read(tmp_path, "My trees\nversion 2\n(A a)\n(B b)")
    assert caplog.messages == [f"{tmp_path}/trees:1: skipped as a header: 'My trees' and 1 more"]


@pytest.mark.parametrize("encoding", ["euc-jp", "shift_jis", "utf-16"])
def test_other_encodings(tmp_path, encoding):
    wanted = trees(3, words=("猫", "表", "a", "\u3000"))
    assert read(tmp_path, "\n".join(map(str, wanted)).encode(encoding), encoding=encoding) == wanted


def test_gzip(tmp_path):
    path = tmp_path / "trees.gz"
    path.write_bytes(gzip.compress(write(tmp_path / "plain", trees(4)).read_bytes()))
    assert list(read_trees(path)) == trees(4)


def test_without_labels():
    syntax = Syntax(labels=False, lone_words=True, header=False)
    for tree in trees(5, 300, words=WORDS, tags=[UNTAGGED], labels=[""]):
        assert parse_tree(written(tree, "{word}", "( ", " )"), syntax) == tree
        assert parse_tree(written(tree, "{word}", "("), syntax) == tree


def test_bare_words_escapes_and_empty_metadata():
    syntax = Syntax(bare_words=True, escapes=True, may_be_empty=frozenset({"META"}))
    tree = parse_tree(r"(S (META (ID) (URL )) (name Ada King) (mark \)))", syntax)
    assert tree == Tree(("Ada", "King", r"\)"), ("", "", "mark"), ((0, 3, "S"), (0, 2, "name")))


def test_escaped_words_survive():
    words = tuple(map(escape, ["(", ")", ":-)", "f(x)"]))
    tree = Tree(words, ("X",) * 4, ((0, 4, "X"),))
    assert parse_tree(str(tree)) == tree


FAULTS = {
    "unclosed": ("(A a)\n(S (A a) (B b)\n(A a)\n", ":2: unbalanced brackets"),
    "overclosed": ("(A a)\n(S (A a)))\n", ":2: unbalanced brackets"),
    "unopened": ("A a)\n(A a)\n", ":1: 'A a)' is neither a tree nor a comment; its brackets are"),
    "no word": ("(S (A a)\n   (NN ))", ":2: the tag 'NN' has no word"),
    "no tag": ("(S (A a) dog)", ":1: the word 'dog' has no tag"),
    "empty tree": ("(A a)\n()", ":2: an empty tree"),
    "failed parse": ("(A a)\n(())", ":2: an empty bracket"),
    "bracket as word": ("(S (P () (A a) (P )))", ":1: an empty bracket; as words, write -LRB-"),
    "empty file": ("", ":1: the file holds no tree"),
    "only comments": ("# a\n\n", ":1: the file holds no tree"),
    "plain text": ("the dog barks\n" * 1000, ":1: 'the dog barks' is neither a tree nor"),
    "text between": ("(A a)\nfailed\n(A a)", ":2: 'failed' is neither a tree nor a comment"),
    "text after": ("(A a) -3.5", ":1: '-3.5' stands outside any tree"),
    "open comment": ("(A a)\n/* b\n(A a)\n", ":2: this /* has no */"),
    "many comments": ("/**/" * 5000, ":1: the file holds no tree"),
    "latin-1": ("(A a)\n(A é)".encode("latin-1"), ":2: not utf-8 text"),
    "utf-16": ("(A a)".encode("utf-16-le"), ":1: not utf-8 text"),
    "deep": ("(X " * 100_000 + "a" + ")" * 100_000, ":1: the tree is nested more than 10,000"),
    "deep, on lines": ("(X\n" * 100_000, ":1: the tree is nested more than 10,000"),
    "wide": ("(S" + " (A a)" * 10_001 + ")", ":1: the tree has more than 10,000 tokens"),
    "long line": ("(A " + "a" * 1_000_000 + ")", ":1: the line is longer than the limit"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_with_its_place(tmp_path, fault):
    content, message = FAULTS[fault]
    with pytest.raises(TreebenchError) as caught:
        read(tmp_path, content)
    assert str(caught.value).startswith(f"{tmp_path}/trees{message}")


def test_a_bracket_lost_or_added_anywhere_is_noticed(tmp_path):
    rng = random.Random(6)
    for _ in range(400):
        text = "\n".join(map(str, trees(rng.random(), 3, words=("a", "b"), tags=("A", "B"))))
        if rng.random() < 0.5:
            position = rng.choice([i for i, mark in enumerate(text) if mark in "()"])
            text = text[:position] + text[position + 1 :]
        else:
            position = rng.randrange(len(text))
            text = text[:position] + rng.choice("()") + text[position:]
        with pytest.raises(TreebenchError):
            read(tmp_path, text)


def test_any_text_gives_sound_trees_or_a_message():
    rng = random.Random(7)
    pieces = [*'((()))  \n\tab",;#1\\', "(A a)", "(A a)", "/*", "*/"]
    sound = 0
    for _ in range(3000):
        syntax = Syntax(*(rng.random() < 0.5 for _ in range(5)))
        lines = "".join(rng.choices(pieces, k=rng.randrange(9))).split("\n")
        try:
            found = [tree for _, tree in scan(enumerate(lines, 1), Path("text"), syntax)]
        except TreebenchError:
            continue
        assert found
        assert all(tree.is_nested() and all(tree.words) for tree in found)
        sound += 1
    assert sound > 100
