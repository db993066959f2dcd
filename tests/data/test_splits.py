"""What is trained on is apart from what is tested on, and defaults follow the protocol."""

import json

import pytest

from tests.data.test_custom import custom, write
from tests.helpers import call, error_line, load_corpus, needs_data, succeed
from treebench.config import compose
from treebench.data.protocols import PROTOCOLS
from treebench.data.treebanks.own_output import STAMP
from treebench.store.record import read_record
from treebench.support.errors import TreebenchError

TREES = [f"(S (NP (DT the) (NN dog{'s' * n})) (VP (VBD slept)) (. .))\n" for n in range(100)]


def subjects(sentences):
    return {form.lower() for each in sentences for form in each.forms if "dog" in form.lower()}


def test_copies_of_a_sentence_stay_in_one_split(tmp_path):
    copies = "".join(TREES).replace("dog", "Dog").replace("(. .)", "(. !)").replace("VP", "XP")
    corpus = custom(write(tmp_path, {"all.mrg": "".join(TREES), "all.mrg.bak": copies}))
    splits = corpus.train, corpus.dev, corpus.test
    assert list(map(len, splits)) == [160, 20, 20]
    assert [len(subjects(split)) for split in splits] == [80, 10, 10]
    assert corpus.test_in_train == 0


def test_a_drawn_split_is_the_same_under_every_protocol(tmp_path):
    # Only some protocols find a word in each of these.
    odd = ["(S (SYM x))\n", "(S ($ $))\n", "(S (LST (LS a)))\n", "(S (. .))\n"]
    write(tmp_path, {"all.mrg": "".join(odd + TREES)})
    corpora = [
        custom(tmp_path, f"protocol={protocol}", f"setting={setting}")
        for protocol in PROTOCOLS
        for setting in ("len10_nopunct", "len40_punct")
    ]
    assert all(subjects(each.test) == subjects(corpora[0].test) != set() for each in corpora)
    assert all(subjects(each.dev) == subjects(corpora[0].dev) != set() for each in corpora)


def test_copies_across_given_splits_are_counted(tmp_path):
    files = {"train": TREES[:20], "dev": TREES[20:25], "test": TREES[17:22] + TREES[19:20]}
    corpus = custom(write(tmp_path, {split: "".join(trees) for split, trees in files.items()}))
    assert corpus.test_in_train == 4
    assert corpus.unseen_in_test("train") == list(range(17))
    assert corpus.unseen_in_test("dev") == [2, 3, 4]


def test_plain_text_loses_the_sentences_of_the_test_set(tmp_path):
    lines = [f"The dog{'s' * n} slept !\n" for n in range(30)]
    write(tmp_path, {"text": "".join(lines), "bank/test": "".join(TREES[20:])})
    corpus = custom(tmp_path / "bank", f"dataset.text={tmp_path / 'text'}")
    assert subjects(corpus.train + corpus.dev) == {f"dog{'s' * n}" for n in range(20)}


@pytest.mark.parametrize("key", ["split_seed=1", "dev_share=0.2", "test_share=0.2"])
def test_a_key_for_drawing_is_refused_where_nothing_is_drawn(key):
    with pytest.raises(TreebenchError, match="would have no effect"):
        load_corpus("dataset=demo", f"dataset.{key}")


def test_a_supervised_parser_learns_no_tree_of_a_test_sentence(project):
    files = {"train": TREES[:20], "dev": TREES[20:25], "test": TREES[17:22]}
    write(project / "bank", {split: "".join(trees) for split, trees in files.items()})
    data = "dataset=custom", "dataset.root=bank", "dataset.heads=left"
    succeed("run", "model=shift_reduce", *data, "out=run")
    record = read_record(project / "run")
    assert record.test_in_train == 3
    assert (record.training.notes["trees"], record.training.notes["stopping_trees"]) == (17, 3)


def test_prepared_files_are_scored_and_run_by_their_own_rules(project):
    succeed("prepare", "protocol=kim2019", "out=out")
    score, run = ("score", "out/test", "out/test"), ("run", "dataset=prepared", "dataset.root=out")
    assert "protocol:kim2019|setting:len40_nopunct" in succeed(*score).stdout
    assert "pass protocol=kim2019 setting=len40_nopunct" in error_line(call(*run))

    stamp = json.loads((project / "out" / STAMP).read_text())
    (project / "out" / STAMP).write_text(json.dumps({"format": 1, "digests": stamp["digests"]}))
    assert "pass --protocol" in error_line(call(*score))
    assert "protocol:corrected" in succeed(*score, "--protocol", "corrected").stdout


@pytest.mark.parametrize(
    ("overrides", "protocol", "setting"),
    [
        *(
            (f"dataset={name}", "corrected", "len10_nopunct")
            for name in ("ktb", "ptb", "wsj_sample")
        ),
        ("data=ktb_len40_punct", "acl2020", "len40_punct"),
        ("data=ptb_len10_nopunct", "acl2020", "len10_nopunct"),
        ("data=ktb_len10_nopunct protocol=kim2019", "kim2019", "len10_nopunct"),
        ("protocol=kim2019", "kim2019", "len40_nopunct"),
        ("protocol=kim2019 setting=len10_nopunct", "kim2019", "len10_nopunct"),
    ],
)
def test_the_default_protocol_and_setting(overrides, protocol, setting):
    config = compose(overrides.split())
    assert (config.protocol.name, config.setting.name) == (protocol, setting)


@needs_data
@pytest.mark.slow
def test_icepahc_keeps_no_stray_token():
    corpus = load_corpus("dataset=icepahc", "setting=len40_nopunct", "protocol=kim2019")
    sentences = corpus.train + corpus.dev + corpus.test
    forms = {form for sentence in sentences for form in sentence.forms}
    assert not {form for form in forms if "*" in form or form in ("|", ".", ",")}
    assert not {tag for sentence in sentences for tag in sentence.tags} & {"LB", "-"}
