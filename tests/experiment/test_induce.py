"""`treebench induce`, and any other run on text alone."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

import pytest
from nltk.tokenize import TreebankWordDetokenizer

from tests.helpers import (
    call,
    error_line,
    load_corpus,
    needs_data,
    saved_in,
    small_overrides,
    succeed,
    write_bank,
)
from treebench.data.protocols import CORRECTED
from treebench.data.treebanks import demo
from treebench.data.trees.brackets import read_trees
from treebench.eval.scores import score
from treebench.experiment.induction import BEST_MODEL
from treebench.store.record import read_record

SENTENCES = [
    [tree.words[0].capitalize(), *tree.words[1:]]
    for tree in islice(demo.sample_trees("train"), 200)
    if tree.words[-1] == "." and tree.words[-2].isalpha() and tree.words[0].isalpha()
    if all(word.isalpha() or word in ",." for word in tree.words)
]
QUICK = "--model", "rbranch"


def prose(sentences):
    """Paragraphs of five sentences, with their marks attached."""
    lines = [" ".join(words).replace(" ,", ",").replace(" .", ".") for words in sentences]
    return "".join(" ".join(lines[n : n + 5]) + "\n\n" for n in range(0, len(lines), 5))


def words_in(folder):
    return [list(tree.words) for tree in read_trees(Path(folder, "trees.txt"))]


@pytest.fixture(autouse=True)
def book(project):
    Path("book.txt").write_text(prose(SENTENCES))


def test_a_book_gives_a_tree_for_every_sentence_and_a_run_that_parses_and_draws():
    result = succeed("induce", "book.txt")
    assert words_in("book_trees") == SENTENCES
    assert f"{len(SENTENCES)} sentences" in result.stdout and "too little text" in result.stdout
    assert "book_trees/trees.html" in result.stdout
    parsed = succeed("parse", "book_trees", "book.txt").stdout
    assert parsed == Path("book_trees/trees.txt").read_text()
    succeed("draw", "book_trees", "--sentence", "2-3", "--out", "t.svg")
    assert SENTENCES[2][0] in Path("t.svg").read_text()
    assert "book_trees/trees.html" in succeed("report", ".").stdout


def test_a_sentence_past_any_parsers_limit_has_a_tree_too():
    long = ["Dogs", *["bark"] * 1200, "."]
    Path("long.txt").write_text(prose([long]))
    succeed("induce", "book.txt", "long.txt", *QUICK)
    assert words_in("book_trees") == [*SENTENCES, long]
    assert all(tree.is_nested() for tree in read_trees(Path("book_trees/trees.txt")))


def test_a_folder_is_read_in_order_without_the_results_that_lie_in_it():
    Path("texts/z").mkdir(parents=True)
    Path("texts/a.TXT").write_text(prose(SENTENCES[:10]))
    Path("texts/z/b.txt").write_text("\n".join(map(" ".join, SENTENCES[10:])))
    Path("texts/cover.jpg").write_bytes(b"\xff")
    for _ in range(2):
        result = succeed("induce", "texts", "--out", "texts/out", *QUICK)
        assert words_in("texts/out") == SENTENCES
        assert "1 files were not read, such as cover.jpg" in result.stderr


def test_a_treebank_that_has_the_texts_name_is_not_read(project, monkeypatch):
    write_bank(project / "treebanks/book")
    monkeypatch.setenv("TREEBENCH_DATA", str(project / "treebanks"))
    succeed("induce", "book.txt", *QUICK)
    assert words_in("book_trees") == SENTENCES


def test_a_result_is_replaced_only_on_request():
    succeed("induce", "book.txt", *QUICK)
    Path("book.txt").write_text(prose(SENTENCES[:20]))
    assert "--force" in error_line(call("induce", "book.txt", *QUICK))
    assert words_in("book_trees") == SENTENCES
    succeed("induce", "book.txt", "--force", *QUICK)
    assert words_in("book_trees") == SENTENCES[:20]

    other = "induce", "book.txt", "--model", "lbranch"
    right = Path("book_trees/trees.txt").read_text()
    assert "another model.name" in error_line(call(*other))
    succeed(*other, "--force")
    assert Path("book_trees/trees.txt").read_text() != right
    assert "already finished" in succeed(*other).stderr
    assert not Path("book_trees/.replacement").exists()


@pytest.mark.parametrize("name", ["trees.txt", "trees.html"])
def test_the_users_own_files_stay(name):
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    assert name in error_line(call("induce", "book.txt", "--out", "out", "--force", *QUICK))
    assert Path("out", name).read_text() == "mine"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "fewer than two sentences"),
        ("dogs bark and " * 30 + "\n" + "cats purr and " * 30, "no full stops"),
        ("ꦲꦏꦸꦩꦔꦤ꧀ꦱꦼꦒ" * 4 + "\n" + "ꦲꦏꦸꦩꦔꦤ꧀ꦱꦼꦒ" * 4, "segmenter"),
    ],
    ids=["empty", "no-stops", "no-spaces"],
)
def test_text_that_cannot_be_learnt_from_is_explained(text, cause):
    Path("odd.txt").write_text(text)
    assert cause in error_line(call("induce", "odd.txt"))
    assert not Path("odd_trees").exists()


def test_dataset_text_alone_keeps_punctuation_and_writes_trees_with_their_confidence():
    run = "run", *small_overrides("npcfg"), "trainer.max_epochs=1", "dataset.text=book.txt"
    folder = saved_in(succeed(*run))
    record = read_record(folder)
    assert (record.dataset, record.setting) == ("custom", "len40_punct")
    assert words_in(folder) == SENTENCES
    assert "80 or more" in (folder / "trees.html").read_text()
    # An interrupted run, or one of an earlier release, has no trees yet.
    (folder / "trees.txt").unlink()
    succeed(*run)
    assert words_in(folder) == SENTENCES


@needs_data
@pytest.mark.slow
def test_icon_as_paragraphs_scores_as_the_treebank_does():
    """The figures of docs/text.md. `pytest -s` shows them."""
    corpus = load_corpus("dataset=icon", "setting=len500_punct")
    forms = [each.forms for each in (*corpus.train, *corpus.dev, *corpus.test)]
    written = [TreebankWordDetokenizer().detokenize(list(map(unescape, each))) for each in forms]
    paragraphs = (" ".join(written[n : n + 5]) for n in range(0, len(written), 5))
    Path("icon.txt").write_text("\n\n".join(paragraphs))
    succeed("induce", "icon.txt")
    induced = {plain(tree.words): tree for tree in read_trees(Path("icon_trees/trees.txt"))}

    on_treebank = saved_in(
        succeed("run", f"model={BEST_MODEL}", "dataset=icon", "setting=len40_punct")
    )
    files = (read_trees(on_treebank / name) for name in ("test.gold", "test.pred"))
    same = [
        (gold, theirs, replace(induced[key], words=gold.words, tags=gold.tags))
        for gold, theirs, sentence in zip(*files, corpus.test, strict=True)
        if (key := plain(sentence.forms)) in induced
    ]
    without_marks = [
        [tree.keeping([tag != "PUN" for tag in trees[0].tags]) for tree in trees] for trees in same
    ]
    gold, *systems = zip(*without_marks, strict=True)
    theirs, ours = (score(gold, each, CORRECTED)["all"]["kim2019"] for each in systems)
    share = 100 * len(same) / len(corpus.test)
    print(f"{share:.1f}% of sentences: F1 {ours:.2f} from text, {theirs:.2f} from the treebank")
    assert share > 70 and ours > theirs - 2


def unescape(token):
    return token.replace("-LRB-", "(").replace("-RRB-", ")")


def plain(tokens):
    """The tokens with one kind of quotation mark, as the paragraphs have."""
    return tuple(token.replace("``", '"').replace("''", '"') for token in tokens)
