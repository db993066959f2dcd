"""The data of Kim, Dyer and Rush (2019). The figures for the WSJ sample are from their own code."""

import pytest

from tests.data.test_custom import custom, write
from tests.helpers import load_corpus, needs_data
from treebench.data.protocols import KIM2019
from treebench.data.vocabulary import UNKNOWN


def corpus_of(folder, train, test, *overrides):
    files = {"train": "\n".join(train), "dev": "\n".join(test), "test": "\n".join(test)}
    return custom(write(folder, files), "protocol=kim2019", "setting=len40_nopunct", *overrides)


def flat(words):
    return f"(S {' '.join(f'(NN {word})' for word in words)})"


@needs_data
def test_the_wsj_sample():
    corpus = load_corpus("dataset=wsj_sample", "setting=len150_nopunct", "protocol=kim2019")
    tokens = [word for sentence in corpus.test for word in sentence.words]
    assert (len(corpus.test), len(tokens), tokens.count(UNKNOWN)) == (245, 5274, 532)
    # Their 3,400 training sentences include 12 of one word, which their batching skips.
    summary = "3,388 train, 268 dev, 245 test sentences (left out: 1 too long, 12 too short,"
    assert summary in (corpus.folder / "done.json").read_text()
    assert len(corpus.vocabulary) == 9253
    assert corpus.vocabulary[:5] == ["the", "of", "N", "to", "a"]


def test_numbers():
    forms = ["1,000.5", "1.", "1980s", "10-year", r"3\/4", ".5", "Mr.", "４"]
    words = ["N", "N", "Ns", "N-year", r"N\/N", ".N", "mr.", "４"]
    assert list(map(KIM2019.normalise, forms)) == words


def test_tokens_labels_and_unary_chains(tmp_path):
    tree = (
        "( (S (LST (LS B) (-RRB- -RRB-)) (NP-SBJ-1 (NP (SYM x) (NNS Rays))) (VP (VBP cost) "
        "(NP (QP ($ $) (# #) (CD 12)) (-NONE- *U*))) (. .)) )"
    )
    corpus = corpus_of(tmp_path, [tree], [tree, "( (X (. .)) )"])
    assert list(map(str, corpus.gold())) == [
        "(S (LST (LS b)) (NP-SBJ-1 (NP (SYM x) (NNS rays))) (VP (VBP cost) (NP (QP (CD 12)))))"
    ]
    assert corpus.test[0].words == ("b", "x", "rays", "cost", "N")
    assert corpus.test[0].forms == ("B", "x", "Rays", "cost", "12")


def test_only_training_is_limited_in_length(tmp_path):
    trees = [flat(["w"] * length) for length in (1, 2, 40, 41)]
    corpus = corpus_of(tmp_path, trees, trees)
    assert list(map(len, corpus.train)) == [2, 40]
    assert list(map(len, corpus.dev)) == list(map(len, corpus.test)) == [1, 2, 40, 41]


@pytest.mark.parametrize(
    ("size", "vocabulary"), [("null", ["long", "b", "c", "a"]), (3, ["long", "b", "c"])]
)
def test_the_vocabulary_is_counted_before_the_training_limit(tmp_path, size, vocabulary):
    train = [flat("cb"), flat("ab"), flat(["long"] * 150), flat(["longer"] * 151)]
    corpus = corpus_of(tmp_path, train, [flat("abz")], f"setting.vocabulary_size={size}")
    assert corpus.vocabulary == vocabulary
    assert corpus.test[0].words == ("a" if "a" in vocabulary else UNKNOWN, "b", UNKNOWN)
    assert corpus.gold()[0].words == ("a", "b", "z")


def test_the_vocabulary_ends_at_ten_thousand_words(tmp_path):
    words = [chr(0x4E00 + number) for number in range(10_020)]
    train = [flat(words[start : start + 30]) for start in range(0, len(words), 30)]
    assert corpus_of(tmp_path, train, train[:1]).vocabulary == words[:10_000]


def test_other_treebanks_go_by_their_own_punctuation_tags(tmp_path):
    tree = "(S (N harga) ($ $) (NUM 5) (PUN .))"
    corpus = corpus_of(tmp_path, [tree], [tree], "dataset.punctuation_tags=[PUN]")
    assert corpus.test[0].words == ("harga", "$", "N")
