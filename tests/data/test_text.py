"""A user's text, in each form that it comes in, as sentences of tokens."""

import textwrap
from pathlib import Path

import pytest

from treebench.data.text import read_text
from treebench.support.errors import TreebenchError

PARAGRAPH = (
    "Dr. Lee didn't see the well-known otter at 12:30, or so he said. \"Was it J. Smith's?\" "
    "It cost 1,500.50 (see https://example.org/a?b=c)... Nobody knows!"
)
SENTENCES = [
    "Dr. Lee didn't see the well-known otter at 12:30 , or so he said .",
    '" Was it J. Smith\'s ? "',
    "It cost 1,500.50 ( see https://example.org/a?b=c ) ...",
    "Nobody knows !",
]
CONLLU = """\
# text = Vamos al mar
1\tVamos\tir\tVERB\t_\t_\t0\troot\t_\t_
2-3\tal\t_\t_\t_\t_\t_\t_\t_\t_
2\ta\ta\tADP\tSP\t_\t4\tcase\t_\t_
3\tel\tel\tDET\t_\t_\t4\tdet\t_\t_
3.1\tgone\t_\t_\t_\t_\t_\t_\t_\t_
4\tmar\tmar\tNOUN\t_\t_\t1\tobl\t_\t_

1\t#\t#\tSYM\t_\t_\t0\troot\t_\t_
2\t10 000\t_\tNUM\t_\t_\t1\tdep\t_\t_
"""


@pytest.fixture
def read(project):
    def sentences(text, *arguments, **options):
        Path("in.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
        found = read_text(Path("in.txt"), "utf-8", *arguments, **options)
        return [" ".join(tags if options else words) for _, words, tags in found if words]

    return sentences


@pytest.mark.parametrize(
    "text",
    [
        f"{PARAGRAPH}\n" * 3,
        f"\ufeff\t{PARAGRAPH} \r\n\r\n" * 3,
        f"{textwrap.fill(PARAGRAPH, 45, break_on_hyphens=False)}\n\n" * 3,
        textwrap.fill(f"{PARAGRAPH} " * 3, 70),
        f"{PARAGRAPH}\u00a0".replace("otter", "ot\u00adter") * 3,
        "\n".join(SENTENCES * 3),
    ],
    ids=["paragraphs", "windows", "wrapped", "one-block", "typeset", "tokenised"],
)
def test_each_layout_gives_the_same_sentences(text, read):
    assert read(text) == SENTENCES * 3


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("लड़का सोता है। राजा गाता है।", ["लड़का सोता है ।", "राजा गाता है ।"]),
        ("هل نام الولد؟ نعم، نام.", ["هل نام الولد ؟", "نعم ، نام ."]),
        ("猫が魚を食べる。犬は走る！", ["猫 が 魚 を 食べる 。", "犬 は 走る ！"]),
        ("我们喜欢音乐。他们学习中文。", ["我们 喜欢 音乐 。", "他们 学习 中文 。"]),
        ("ฉันชอบกินข้าวที่บ้าน", ["ฉัน ชอบ กิน ข้าว ที่ บ้าน"]),
        ("“Why?” she asked. He left.", ["“ Why ? ” she asked .", "He left ."]),
        ("the otter swam. the heron slept.", ["the otter swam .", "the heron slept ."]),
        ("𝐀𝐁 swam 😀 away. Then it slept.", ["𝐀𝐁 swam 😀 away .", "Then it slept ."]),
    ],
)
def test_any_script(text, expected, read):
    assert read(text) == expected


def test_a_heading_is_a_sentence_of_its_own(read):
    assert read(f"Chapter One\n{PARAGRAPH}\n") == ["Chapter One", *SENTENCES]


def test_tokenised_lines_are_left_as_they_are(read):
    lines = ["Mr. Vinken of Acme Inc. ca n't come . He left .", "a/b U.S. 3\\/4 , -LRB- x -RRB- ."]
    assert read("\n".join(lines)) == lines


def test_the_format_can_be_named(read):
    assert read("Stop. Go, now.", "lines") == ["Stop . Go , now ."]
    assert read("Stop. Go, now.", "tokenised") == ["Stop. Go, now."]


def test_conllu_gives_its_syntactic_words(read):
    assert read(CONLLU) == read(CONLLU.replace("\n\n", "\n")) == ["Vamos a el mar", "# 10_000"]
    assert read(CONLLU, tagged=True) == ["VERB SP DET NOUN", "SYM NUM"]
    with pytest.raises(TreebenchError, match=r"in\.txt:11: a row of CoNLL-U has ten"):
        read(CONLLU + "3 stray\n")


def test_trees_give_their_words_without_null_elements(read):
    trees = "( (S (NP (-NONE- *T*-1))\n  (VP (VB go) (NP (NN home))) (. .)) (ID a_1))\n" * 2
    assert read(trees) == ["go home ."] * 2
    assert read(trees, tagged=True) == ["VB NN ."] * 2
    assert read("((the dog) (saw (a cat)))\n") == ["the dog saw a cat"]


def test_tags_are_not_taken_for_parts_of_words(read):
    assert read("The/DT dog/NN ran/VBD ./.\n") == ["The dog ran ."]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"%PDF-1.7\n\xe2\xe3", "a PDF"),
        (b"PK\x03\x04\x00", "a Word"),
        ('<?xml version="1.0"?>\n<corpus/>', "XML"),
        ('{"text": "The dog ran."}\n', "JSON"),
        ("{\\rtf1 The dog}", "RTF"),
        ("The\tDT\ndog\tNN\n\n" * 20, "a token a line"),
    ],
)
def test_a_known_format_that_is_not_read_is_named(content, name, read):
    with pytest.raises(TreebenchError, match=name):
        read(content)
