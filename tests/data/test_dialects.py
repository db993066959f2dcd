"""Treebanks as they are published: each is read rightly, or the key that it needs is named."""

import re
import shlex

import pytest

from tests.data.test_custom import write
from tests.helpers import call, error_line, succeed
from treebench.data.trees.lines import words_in

PREPARE = "prepare", "dataset.root=bank", "setting=len40_nopunct", "out=out"


def bank(project, text, suffix=".txt"):
    """Two copies in train, so that no word is rare."""
    files = {"train": f"{text}\n" * 2, "dev": text, "test": text}
    write(project / "bank", {name + suffix: content for name, content in files.items()})


def prepared(project, *overrides, dataset="custom"):
    """The test sentences, and what was logged."""
    log = succeed(*PREPARE, f"dataset={dataset}", *overrides).stderr
    lines = (project / "out/test").read_text().splitlines()
    return [" ".join(words_in(line)) for line in lines], log


def advised(log):
    """The overrides that the warnings give, as a shell would pass them on."""
    return [shlex.split(text)[0] for text in re.findall(r"warning: .*, set (.*)", log)]


@pytest.mark.parametrize(
    ("text", "found", "sentence"),
    [
        (
            "(S (NP (NNO anjing)) (PUN ,) (VP (VBT minum) (NNO air)) (PUN !))",
            r"kept 8 tokens that may be punctuation, such as \(PUN ,\) \(PUN !\)",
            "anjing minum air",
        ),
        ("(IP (NN 鸟) (VV 飞) (PU 。))", "may be punctuation", "鸟 飞"),
        (
            "( (CODE <P_9>))\n\n( (IP (NP-SBJ *pro*) (V ziet) (NP (N uil) (CP (WNP-2 0) (C die)\n"
            "(IP (NP-SBJ *T*-2) (V slaapt))))) (ID OURS,9.1))",
            r"(?s)kept 12 tokens that may be null elements.*markup.*\(CODE <P_9>\)",
            "ziet uil die slaapt",
        ),
        ("(S (N Hundar-hundur) (V gelta-gelta))", "joined to lemmas", "hundar gelta"),
        ("(S (N dogs (lemma dog)) (V bark (lemma bark)))", "comments or lemmas", "dogs bark"),
        (
            "( (S (sn (da Los el) (nc gatos gato)) (v duermen dormir)))",
            "lemma",
            "los gatos duermen",
        ),
    ],
    ids=["marks", "chinese", "nulls", "joined lemmas", "lemma nodes", "lemma tokens"],
)
def test_what_was_kept_is_reported_with_keys_that_remove_it(project, text, found, sentence):
    bank(project, text)
    keys = ["dataset.multiword_leaves=true"] * ("lemma" in text or "gato" in text)
    as_they_stand, log = prepared(project, *keys)
    assert re.search(found, log) and as_they_stand != [sentence]
    assert re.search(found, prepared(project, *keys)[1]), "the cache lost the warning"
    sentences, log = prepared(project, *keys, *advised(log))
    assert sentences == [sentence] and "warning" not in log


def test_features_after_a_tag(project):
    bank(project, "(SENT (NC##lem=chat|n=p## chats) (V##lem=dormir## dorment) (PONCT##lem=,## ,))")
    features = advised(prepared(project)[1])[0]
    prepared(project, features, "dataset.punctuation_tags=[PONCT]")
    assert (project / "out/test").read_text() == "(SENT (NC chats) (V dorment))\n"


def test_a_mark_is_known_under_a_function_tag(project):
    bank(project, "(S (N rain) (PUNC-X ,) (V falls))")
    assert prepared(project, "dataset.punctuation_tags=[PUNC]")[0] == ["rain falls"]


@pytest.mark.parametrize(
    ("text", "key", "others", "sentences"),
    [
        (
            "#1 B2-7 A ave voa.\n(STA+fcl (SUBJ+np (>N+art A)\n  (H+n ave))\n (P+v-fin voa)\n (.))",
            "bare_marks",
            [],
            ["a ave voa"],
        ),
        (
            "1\t(S (NP-SBJ (NN\t(Sapi))) (VP (VB\t(makan)) (NP (NN\t(rumput hijau)))) (Z\t(.)))\n"
            "2\t(S (NP-SBJ (*)) (VP (VB\t(baca)) (NP (NN\t(buku)))))",
            "bracketed_words",
            ["multiword_leaves=true", "punctuation_tags=[Z]", r"null_words='\*'"],
            ["sapi makan rumput hijau", "baca buku"],
        ),
        ("(S (ADVP ) (N owls) (V hoot))", "empty_phrases", [], ["owls hoot"]),
        ("(S (NAME Ada Byron) (V counts))", "multiword_leaves", [], ["ada byron counts"]),
    ],
    ids=lambda value: value if str(value).isidentifier() else "",
)
def test_the_error_names_the_key_that_reads_a_notation(project, text, key, others, sentences):
    bank(project, text)
    others = [f"dataset.{each}" for each in others]
    line = error_line(call(*PREPARE, "dataset=custom", *others))
    assert f"dataset.{key}=true" in line and re.search(r"\.txt:\d+: ", line)
    assert prepared(project, f"dataset.{key}=true", *others)[0] == sentences


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(S (VP (VB 0=will) (VB 2=sing)) (NP 1=larks))", "the leaves are numbered.*discbracket"),
        ("(S (VP (VB 0) (VB 2)) (NP 1))", "the leaves are numbered"),
        (
            "%% word\ttag\tmorph\tedge\tparent\n#BOS 1\nEr\tPPER\t--\tSB\t500\n"
            "lacht\tVVFIN\t--\tHD\t500\n#500\tS\t--\t--\t0\n#EOS 1",
            ":2: this is the Negra export format; convert it",
        ),
    ],
    ids=["discbracket", "numbers alone", "negra"],
)
def test_discontinuous_formats_are_refused_by_name(project, text, cause):
    bank(project, text)
    assert re.search(cause, error_line(call(*PREPARE, "dataset=custom")))


def greynir_tree(noun, verb, more=""):
    return (
        f"( (META (ID-CORPUS ours.1) (COMMENT ))\n  (S0 {more}\n"
        f"(IP (NP-SUBJ (no_et {noun} (lemma x))) (VP (so_0 {verb} (lemma y))))))\n"
    )


def test_greynir_leaves_out_an_empty_phrase_and_says_so(project):
    bank(project, greynir_tree("Lóa", "syngur", "(S-MAIN )"), ".gld")
    sentences, log = prepared(project, dataset="greynir")
    assert sentences == ["lóa syngur"]
    assert "left out 4 empty phrases, such as (S-MAIN ) at train.gld:2" in log


def test_a_split_in_two_parts_keeps_its_test_set(project):
    files = {
        "devset/psd/a.gld": greynir_tree("Lóa", "syngur") * 20,
        "testset/psd/b.gld": greynir_tree("Lóa", "flýgur") * 2,
    }
    write(project / "bank", files)
    sentences, log = prepared(project, "protocol=kim2019", dataset="greynir")
    assert sentences == ["lóa flýgur"] * 2 and "18 train, 2 dev, 2 test" in log
    assert "flýgur" not in (project / "out/train").read_text() + (project / "out/dev").read_text()
