"""What many tests need."""

import io
import os
import subprocess
import sys
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from itertools import islice
from pathlib import Path
from unittest import mock

import pytest

from treebench.cli import main
from treebench.config import compose
from treebench.data.treebanks import demo
from treebench.data.trees.tree import Sentence
from treebench.support.files import write_lines

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("TREEBENCH_DATA", "")).resolve()
REFERENCE = Path(os.environ.get("TREEBENCH_REFERENCE", "")).resolve()

needs_data = pytest.mark.skipif(
    not os.environ.get("TREEBENCH_DATA"), reason="TREEBENCH_DATA does not name the real treebanks"
)
needs_reference = pytest.mark.skipif(
    not os.environ.get("TREEBENCH_REFERENCE"),
    reason="TREEBENCH_REFERENCE does not name the original parsers' trees",
)
# The test runs on a real GPU if there is one, and on the one in tests/pretend_cuda otherwise.
needs_gpu = pytest.mark.gpu


def small_overrides(model):
    """The overrides that make a model quick to train."""
    kind = compose([f"model={model}"]).parser_class
    return [
        f"model={model}",
        *(f"model.{key}={value}" for key, value in kind.small_options.items()),
        *([f"model.transformer={tiny_encoder()}"] if kind.model_kind == "pretrained" else []),
    ]


@cache
def tiny_encoder():
    """The folder of a BERT with random weights. It reads letters, and 32 pieces at a time."""
    import torch
    from transformers import BertConfig, BertModel

    letters = "abcdefghijklmnopqrstuvwxyz"
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "cat", *".,()[]", *letters]
    pieces += [f"##{letter}" for letter in letters]
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2}
    sizes |= {"num_hidden_layers": 4, "max_position_embeddings": 34, "initializer_range": 0.5}
    folder = Path(tempfile.mkdtemp(dir=os.environ["TREEBENCH_CACHE"]), "tiny")
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        BertModel(BertConfig(vocab_size=len(pieces), **sizes)).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(pieces))
    return folder


def make_parser(model, *overrides):
    """An untrained parser with its default options, on one CPU thread."""
    return compose([f"model={model}", "device=cpu", "threads=1", *overrides]).build_parser()


@cache
def load_corpus(*overrides):
    return compose(overrides).corpus()


def sentence(text, marks=(",", ".")):
    """Each word is its own tag."""
    words = tuple(text.split())
    return Sentence(words, words, tuple(word in marks for word in words))


@cache
def binary_trees(start, end):
    """Every binary tree, as its spans of two words or more in preorder; leftmost splits first."""
    if end - start == 1:
        return [()]
    return [
        ((start, end), *left, *right)
        for split in range(start + 1, end)
        for left in binary_trees(start, split)
        for right in binary_trees(split, end)
    ]


def cli(*arguments, **options):
    """Run `treebench` as a user would. The options go to `subprocess.run`."""
    command = [sys.executable, "-m", "treebench", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)


def call(*arguments):
    """As `cli`, but in this process and its working directory, which saves the start-up."""
    out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8"), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), mock.patch.object(sys, "argv", sys.argv):
        status = main(list(map(str, arguments)))
    printed = out.buffer.getvalue().decode(errors="surrogateescape")
    return subprocess.CompletedProcess(arguments, status, printed, err.getvalue())


def succeed(*arguments):
    result = call(*arguments)
    assert result.returncode == 0, result.stderr
    return result


def saved_in(result):
    """The folder that a run's summary names."""
    return Path(result.stdout.splitlines()[-1].removeprefix("saved in ")).resolve()


def write_bank(folder, sizes=(40, 8, 12), skip=0):
    """A small treebank, for `dataset=custom`."""
    for split, size in zip(("train", "dev", "test"), sizes, strict=True):
        write_lines(folder / split, islice(demo.sample_trees(split), skip, skip + size))
    return folder


def error_line(result):
    """The one line with which a command must have failed, after any progress it logged."""
    assert result.returncode != 0, result.stdout
    assert "Traceback" not in result.stderr, result.stderr
    *progress, last = result.stderr.splitlines()
    assert all(line[:2].isdigit() for line in progress), result.stderr
    assert last.startswith("treebench: "), result.stderr
    return last


def write_ptb_layout(wsj, upper=False):
    """Deal the WSJ sample's files into section folders, as the LDC ships the whole."""
    for number, path in enumerate(sorted((DATA / "wsj_sample").glob("*.mrg"))):
        section = wsj / f"{number % 25:02}"
        section.mkdir(parents=True, exist_ok=True)
        (section / (path.name.upper() if upper else path.name)).write_bytes(path.read_bytes())
    return wsj
