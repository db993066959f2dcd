"""`dataset=custom`: users' own treebanks and text."""

import gzip
import re

import pytest

from tests.helpers import DATA, load_corpus, needs_data
from treebench import experiment
from treebench.config import compose
from treebench.data.treebanks.demo import sample_trees
from treebench.support.errors import TreebenchError

TREES = [f"{tree}\n" for tree in sample_trees("dev")]
PARTS = {
    "train": "".join(TREES[:160]),
    "dev": "".join(TREES[160:180]),
    "test": "".join(TREES[180:]),
}


def custom(root, *overrides):
    # Past the cache of `load_corpus`, since files change under the same name.
    return load_corpus.__wrapped__(
        "dataset=custom", f"dataset.root={root}", "setting=len40_punct", *overrides
    )


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


@pytest.mark.parametrize(
    "files",
    [
        {
            "ptb-train.txt": PARTS["train"],
            "valid.mrg": PARTS["dev"],
            "TEST.gz": gzip.compress(PARTS["test"].encode()),
        },
        {
            "Train/b/2.mrg": "".join(TREES[50:160]),
            "Train/a.mrg": "".join(TREES[:50]),
            "Train/README.md": "Trees (some).",
            "Train/.DS_Store": b"\0",
            "devset/x": PARTS["dev"],
            "test/x": "\ufeff# a comment\r\n"
            + PARTS["test"].replace("\n", "\r\n\r\n").replace(" (", "\r\n\t("),
        },
    ],
)
def test_splits_may_be_files_or_folders_under_their_usual_names(files, tmp_path):
    assert (
        custom(write(tmp_path / "a", files)).digest == custom(write(tmp_path / "b", PARTS)).digest
    )


def test_a_pool_is_split_by_its_seed_and_loses_nothing(tmp_path):
    write(tmp_path, {"all.mrg": "".join(TREES)})
    corpus = custom(tmp_path, "dataset.test_share=0.2")
    assert [len(corpus.train), len(corpus.dev), len(corpus.test)] == [140, 20, 40]
    assert corpus.digest == custom(tmp_path / "all.mrg", "dataset.test_share=0.2").digest
    assert corpus.test != custom(tmp_path, "dataset.test_share=0.2", "dataset.split_seed=1").test
    tags = sorted(each.tags for each in corpus.train + corpus.dev + corpus.test)
    assert tags == sorted(tree.tags for tree in sample_trees("dev"))


def test_the_cache_follows_the_content(tmp_path):
    before = custom(write(tmp_path, PARTS))
    assert len(custom(write(tmp_path, {"test": TREES[0]})).test) == 1
    assert custom(write(tmp_path, PARTS)).folder == before.folder


def test_an_older_encoding_and_declared_tags(tmp_path):
    tree = "(S (N Été) (E *) (V va) (PONCT !))\n".encode("latin-1")
    write(tmp_path, dict.fromkeys(PARTS, tree * 2))
    with pytest.raises(TreebenchError, match=r"(train|dev):1: not utf-8"):
        custom(tmp_path)
    declared = [
        "dataset.encoding=latin-1",
        "dataset.punctuation_tags=[PONCT]",
        "dataset.drop_labels=[E]",
    ]
    first = custom(tmp_path, *declared).test[0]
    assert (first.words, first.punctuation) == (("été", "va", "!"), (False, False, True))


@pytest.mark.parametrize("setting", ["len10_nopunct", "len40_punct"])
def test_training_on_plain_text_with_a_treebank_only_for_testing(setting, tmp_path):
    text = "\ufeff" + "".join(f"The dog\tsaw ( {n} ) cats .\r\n\r\n" for n in range(20))
    write(tmp_path, {"text.txt": text, "trees/all": PARTS["test"]})
    options = [f"dataset.text={tmp_path / 'text.txt'}", f"setting={setting}"]
    corpus = custom(tmp_path / "trees", *options)
    expected = (
        "the dog saw [num] cats" if "nopunct" in setting else "the dog saw -lrb- [num] -rrb- cats ."
    )
    assert {" ".join(each.words) for each in corpus.train + corpus.dev} == {expected}
    assert sum(corpus.train[0].punctuation) == len(expected.split()) - 5
    assert [len(corpus.train), len(corpus.dev), len(corpus.test)] == [18, 2, 20]

    options += ["dataset=custom", f"dataset.root={tmp_path / 'trees'}", f"runs={tmp_path / 'runs'}"]
    assert experiment.run(compose([*options, "model.input=words"])).timing.parse_sentences == 20
    with pytest.raises(TreebenchError, match="ccm reads tags"):
        experiment.run(compose(options))
    with pytest.raises(TreebenchError, match=r"text\.txt:1: 'The' has no tag"):
        experiment.run(compose([*options, "dataset.text_tags=true"]))


def test_plain_text_alone_has_no_test_set(tmp_path):
    write(tmp_path, {"text.txt": "".join(f"Owls hunt {n} mice.\n" for n in range(20))})
    corpus = load_corpus("dataset=custom", f"dataset.text={tmp_path / 'text.txt'}")
    assert [len(corpus.train), len(corpus.dev), len(corpus.test)] == [18, 2, 0]
    assert not corpus.has_gold and corpus.gold() == []


@pytest.mark.parametrize(
    "dataset", ["demo", *(pytest.param(name, marks=needs_data) for name in ("icon", "wsj_sample"))]
)
def test_plain_text_with_a_built_in_treebanks_own_test_set(dataset, tmp_path):
    write(tmp_path, {"text.txt": "".join(f"Owls hunt {n} mice .\n" for n in range(20))})
    options = f"dataset={dataset}", "setting=len150_nopunct", "protocol=kim2019"
    corpus = load_corpus(*options, f"dataset.text={tmp_path / 'text.txt'}")
    assert {each.words for each in corpus.train + corpus.dev} == {("owls", "hunt", "N", "mice")}
    assert corpus.gold() == load_corpus(*options).gold()


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"other": TREES[0], "test": TREES[0]}, "no file or folder called train or dev"),
        (dict.fromkeys(["train", "dev", "eval"], TREES[0]), "called test; it holds dev, eval"),
        ({**PARTS, "train.bak": ""}, "both train and train.bak"),
        ({"README": "nothing"}, "no tree files"),
        ({**PARTS, "test": ""}, "test:1: the file holds no tree"),
        ({**PARTS, "test": TREES[0] + "(S (N a)\n"}, "test:2: unbalanced"),
    ],
)
def test_faults_are_named(files, cause, tmp_path):
    with pytest.raises(TreebenchError, match=cause):
        custom(write(tmp_path, files))


@needs_data
@pytest.mark.parametrize(
    ("dialect", "start"),
    [
        ("gum", "wikinews interviews christopher hill , u.s. republican party"),
        (
            "icepahc",
            "hans vöggur hafði verið vatnskarl í reykjavík nær því svo lengi , sem menn mundu",
        ),
        ("greynir", "það er mikill munur á því að velja harðan stein sem þú"),
    ],
)
def test_dialects_give_only_real_words_and_run(dialect, start, tmp_path):
    root = DATA / "dialects" / dialect
    options = [f"dataset={dialect}", f"dataset.root={root}", "setting=len200_punct"]
    corpus = load_corpus(*options)
    texts = [" ".join(each.forms).lower() for each in corpus.train + corpus.dev + corpus.test]
    lines = [str(tree) for split in PARTS for tree in corpus.gold(split)]
    assert any(text.startswith(start) for text in texts)
    assert not re.search(r"\*|\\|,-,|\.-\.|nar-|greynir_corpus|url_vantar", " ".join(texts))
    assert not re.search(r"\((ID|CODE|META|lemma|exp|ROOT|URL) ", " ".join(lines))
    assert not re.search(r"\((C|WNP|WADVP) 0", " ".join(lines))
    metrics = experiment.run(compose([*options, "model.iterations=2", f"runs={tmp_path}"]))
    assert 0 < metrics.test.postprocessed["all"]["evalb"] < 100
