"""Treebanks as they are published: each is read rightly, or the key that it needs is named."""

import re
import shlex

import pytest

from tests.data.test_custom import write
from tests.helpers import call, error_line, succeed
from treebench.data.trees.brackets import parse_tree

PREPARE = "prepare", "dataset.root=bank", "setting=len40_nopunct", "out=out"


def bank(project, text, suffix=".txt"):
    """Two copies in train, so that no word is rare."""
    files = {"train": f"{text}\n" * 2, "dev": text, "test": text}
    write(project / "bank", {name + suffix: content for name, content in files.items()})


def prepared(project, *overrides, dataset="custom"):
    """The test sentences, and what was logged."""
    log = succeed(*PREPARE, f"dataset={dataset}", *overrides).stderr
    lines = (project / "out/test").read_text().splitlines()
    return [" ".join(parse_tree(line).words) for line in lines], log


def advised(message):
    """The overrides that a refusal gives, as a shell would pass them on: to remove, and to keep."""
    advice = re.search("to remove them, set (.*); if they are words, set (.*)", message)
    return map(shlex.split, advice.groups())


def refusal(*overrides):
    return error_line(call(*PREPARE, "dataset=custom", *overrides))


@pytest.mark.parametrize(
    ("text", "found", "sentence"),
    [
        (
            "(S (NP (NNO anjing)) (PUN ,) (VP (VBT minum) (NNO air)) (PUN !))",
            r"8 tokens look like punctuation, such as \(PUN ,\) \(PUN !\)",
            "anjing minum air",
        ),
        ("(IP (NN 鸟) (VV 飞) (PU 。))", "look like punctuation", "鸟 飞"),
        (
            "(S (X پرندہ) (X اڑا) (X ہے) (X ۔))",
            "punctuation under the tags of words",
            "پرندہ اڑا ہے",
        ),
        ("(S (N geese;{goose}) (V fly;{fly}))", "joined to lemmas", "geese fly"),
        (
            "(S (N {morphologicalAnalysis=kuş+N}{turkish=kuş}) (V {morph=ye+di}{turkish=yedi}))",
            "layers of annotation",
            "kuş yedi",
        ),
        (
            "( (CODE <P_9>))\n\n( (IP (NP-SBJ *pro*) (V ziet) (NP (N uil) (CP (WNP-2 0) (C die)\n"
            "(IP (NP-SBJ *T*-2) (V slaapt))))) (ID OURS,9.1))",
            r"12 tokens look like null elements.*markup.*\(CODE <P_9>\)",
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
    ids=lambda value: "",
)
def test_what_is_no_word_stops_the_run_until_a_key_decides(project, text, found, sentence):
    bank(project, text)
    keys = ["dataset.multiword_leaves=true"] if "lemma" in text or "gato" in text else []
    message = refusal(*keys)
    assert re.search(found, message)
    to_remove, to_keep = advised(message)
    sentences, log = prepared(project, *keys, *to_remove)
    assert sentences == [sentence] and "warning" not in log
    sentences, log = prepared(project, *keys, *to_keep)
    assert sentences != [sentence] and "warning" not in log


def test_a_lone_star_may_be_a_word_and_is_only_warned_of(project):
    bank(project, "(S (N five) (SIGN *) (N four))")
    for _cached in False, True:
        sentences, log = prepared(project)
        assert sentences == ["five * four"] and "look like null elements" in log


def test_marks_that_were_removed_are_not_warned_of(project):
    bank(project, "(S (N she) (V said) (QL <q>) (N hello) (QR </q>))")
    sentences, log = prepared(project, "dataset.punctuation_tags=[QL,QR]")
    assert sentences == ["she said hello"] and "warning" not in log


def test_no_break_spaces_may_indent_a_tree(project):
    bank(project, "(S\n\xa0 (NP (D the) (N kettle))\n\xa0 (VP (V boiled)))")
    assert prepared(project)[0] == ["the kettle boiled"]


def test_a_stray_word_is_reported_on_its_own_line(project):
    bank(project, "(S (N a)\n (V b)\n NP\n (N c))")
    assert ".txt:3: the word 'NP' has no tag" in refusal()


def test_features_after_a_tag(project):
    bank(project, "(SENT (NC##lem=chat|n=p## chats) (V##lem=dormir## dorment) (PONCT##lem=,## ,))")
    features = next(advised(refusal()))[0]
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
    line = refusal(*others)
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
        ('<?xml version="1.0"?>\n<corpus><s id="s1"/></corpus>', ":1: this is XML.*convert it"),
        ("#1:1.[0] S(theme:NP(Head:Nab:鳥)|Head:VA11:飛)#。(PERIODCATEGORY)", "Sinica"),
        ("1\tOwls\towl\tNOUN\t_\t_\t0\troot\t_\t_", "this is CoNLL"),
    ],
    ids=["discbracket", "numbers alone", "negra", "tiger", "sinica", "conll"],
)
def test_other_formats_are_refused_by_name(project, text, cause):
    bank(project, text)
    assert re.search(cause, refusal())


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
        "devset/psd/a.gld": "".join(greynir_tree(f"Ló{'a' * n}", "syngur") for n in range(20)),
        "testset/psd/b.gld": greynir_tree("Lóa", "flýgur") * 2,
    }
    write(project / "bank", files)
    sentences, log = prepared(project, "protocol=kim2019", dataset="greynir")
    assert sentences == ["lóa flýgur"] * 2 and "18 train, 2 dev, 2 test" in log
    assert "flýgur" not in (project / "out/train").read_text() + (project / "out/dev").read_text()
