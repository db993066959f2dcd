"""Vectors in text files and in fastText's binary models."""

import bz2
import gzip
import lzma
import random
import shutil
import subprocess
import zipfile

import numpy as np
import pytest
import torch

from treebench.parsers.shared.vectors import WordVectors
from treebench.support.errors import TreebenchError

CLEAN = "the 1 2\n猫 -0.5 3e-1\na\u00a0b 5 6\n\u3000 7 8\n12 9 10\n"
WORDS = ["the", "猫", "a\u00a0b", "\u3000", "12", "a", "The"]
EXPECTED = [[1, 2], [-0.5, 0.3], [5, 6], [7, 8], [9, 10], [0, 0], [0, 0]]


def read(path, words):
    return WordVectors(str(path), torch.device("cpu")).of(words).numpy()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "5 2\n" + CLEAN.replace("\n", " \n"),
        "\ufeff5 2\r\n" + CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN.rstrip("\n"),
        "\n" + CLEAN.replace("\n", "\n \n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "  ").replace("\n", "\n "),
        CLEAN + "the 0 1\n",
        CLEAN + "a phrase 1 1\n",
    ],
)
def test_text_as_people_save_it(tmp_path, text):
    (tmp_path / "v.txt").write_bytes(text.encode())
    np.testing.assert_allclose(read(tmp_path / "v.txt", WORDS), EXPECTED, rtol=1e-7)


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("BZ2", bz2), ("xz", lzma)])
def test_compressed_text(tmp_path, suffix, module):
    path = tmp_path / f"v.vec.{suffix}"
    path.write_bytes(module.compress(CLEAN.encode()))
    np.testing.assert_allclose(read(path, WORDS), EXPECTED, rtol=1e-7)
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(TreebenchError, match=r"v\.vec.*ended before"):
        read(path, WORDS)


def test_a_zip_archive_must_hold_one_file(tmp_path):
    path = tmp_path / "glove.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("glove.2d.txt", CLEAN)
    np.testing.assert_allclose(read(path, WORDS), EXPECTED, rtol=1e-7)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("glove.3d.txt", "the 1 2 3\n")
    with pytest.raises(TreebenchError, match="holds 2 files"):
        read(path, WORDS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\n", "v.txt: the file is empty"),
        (b"x 1 2\nthe 1\ny 1 2\n", "v.txt:2: expected a word and 2 numbers, not 1"),
        (b"x 1 2\nthe 1 2 3\ny 1 2\n", "v.txt:2: expected a word and 2 numbers, not 3"),
        (b"the 1 2\ncut 1", "v.txt:2: expected a word and 2 numbers, not 1"),
        (b"3 2\nthe 1 2\n", "promises 3 words, not 1"),
        (b"the 0,5 1,5\n", "v.txt:1: '0,5' is not a finite number"),
        (b"x 1 2\nthe nan 1\n", "v.txt:2: 'nan' is not a finite number"),
        (b"the,1,2\n", "v.txt:1: expected a word and its numbers"),
        (b"the 1 2\rx 1 2\r", "v.txt:1: 'x' is not a finite number"),
        (CLEAN.encode("utf-16"), "v.txt:1: not UTF-8"),
        ("the 1 2\n猫 1 2\n".encode("shift-jis"), "v.txt:2: not UTF-8"),
        pytest.param(b"the" + b" 1" * 600_000, "v.txt:1: the line is longer", id="long"),
    ],
)
def test_bad_text_is_named(tmp_path, content, message):
    (tmp_path / "v.txt").write_bytes(content)
    with pytest.raises(TreebenchError, match=message):
        read(tmp_path / "v.txt", WORDS)


def test_a_word_that_was_cut_within_a_character_matches_nothing(tmp_path):
    (tmp_path / "v.txt").write_bytes(b"x 1 2\nthe\xe7\x8c 3 4\nthe 5 6\n")
    assert read(tmp_path / "v.txt", ["the"]).tolist() == [[5, 6]]


KNOWN = ["the", "cats", "猫", "ねこが", "naïve", "a\u00a0b", "\u3000", "😀!", "</s>"]


def fasttext(*arguments, text=None):
    if not shutil.which("fasttext"):
        pytest.skip("the fasttext program is not installed")
    command = ["fasttext", *map(str, arguments)]
    return subprocess.check_output(command, input=text, encoding="utf-8")


@pytest.fixture(scope="module", params=[(1, 4), (5, 5), (0, 0)], ids=str)
def model_file(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fasttext")
    rng = random.Random(0)
    lines = [" ".join(rng.choices(KNOWN[:-1], k=8)) + "\n" for _ in range(100)]
    (folder / "text").write_text("".join(lines), encoding="utf-8")
    shortest, longest = request.param
    sizes = {"dim": 6, "minCount": 1, "bucket": 495, "minn": shortest, "maxn": longest, "epoch": 1}
    flags = [part for key, value in sizes.items() for part in (f"-{key}", value)]
    # Each thread initialises a tenth of the matrix, and the eleventh what is left over.
    fasttext(
        "skipgram", "-input", folder / "text", "-output", folder / "model", "-thread", 11, *flags
    )
    return folder / "model.bin"


def test_binary_models_give_what_fasttext_gives(model_file, tmp_path):
    words = [*KNOWN, "unseen", "子猫たち", "x", "[unk]"]
    printed = fasttext("print-word-vectors", model_file, text=" ".join(words) + "\n")
    expected = np.array([line.split()[-6:] for line in printed.splitlines()], float)
    close = {"rtol": 5e-5, "atol": 1e-7}  # It prints five digits.
    assert expected[: len(KNOWN)].any(1).all()
    np.testing.assert_allclose(read(model_file, words), expected, **close)
    (tmp_path / "model.bin.gz").write_bytes(gzip.compress(model_file.read_bytes()))
    np.testing.assert_allclose(read(tmp_path / "model.bin.gz", words), expected, **close)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: content[:120], "cut short"),
        (lambda content: content[:-300], "cut short"),
        (lambda content: b"2 3\nword " + content, "not a fastText model"),
        (lambda content: content[:4] + b"\x0d" + content[5:], "format 13"),
        (lambda content: content[:8] + b"\x07" + content[9:], "damaged"),
        (lambda content: content[:84] + bytes(8) + content[92:], "quantised"),
    ],
)
def test_bad_binary_models_are_named(model_file, tmp_path, spoil, message):
    (tmp_path / "m.bin").write_bytes(spoil(model_file.read_bytes()))
    with pytest.raises(TreebenchError, match=f"m.bin: .*{message}"):
        read(tmp_path / "m.bin", ["the"])
