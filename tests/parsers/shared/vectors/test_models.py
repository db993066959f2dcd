"""Vectors that a network computes: ELMo's, and a Hugging Face model's."""

import json
import shutil
import sys

import h5py
import numpy as np
import pytest
import torch

from tests.helpers import DATA, needs_data
from treebench.parsers.shared.vectors import WordVectors
from treebench.support.errors import TreebenchError

ELMO = DATA / "elmo"
PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "cat", "##s", "猫", "子"]


def vectors(name):
    return WordVectors(str(name), torch.device("cpu"))


@needs_data
def test_elmo_gives_its_makers_token_embeddings():
    words = (ELMO / "vocab_test.txt").read_text(encoding="utf-8").split()
    with h5py.File(ELMO / "elmo_token_embeddings.hdf5") as file:
        expected = file["embedding"][()]
    assert expected.shape == (458, 16)
    found = vectors(ELMO / "lm_weights.hdf5").of(words)
    np.testing.assert_allclose(found, np.tile(expected, 2), rtol=0, atol=1e-5)


@needs_data
def test_elmo_reads_the_first_48_bytes():
    found = vectors(ELMO / "lm_weights.hdf5").of(["猫" * 16, "猫" * 16 + "s", "猫" * 15])
    torch.testing.assert_close(found[0], found[1])
    assert not torch.allclose(found[0], found[2])


@needs_data
def test_elmo_computes_nothing_on_the_gpu_that_asks(pretend_gpu, tmp_path, monkeypatch):
    monkeypatch.setenv("TREEBENCH_CACHE", str(tmp_path))
    found = WordVectors(str(ELMO / "lm_weights.hdf5"), torch.device("cuda")).of(["cat"])
    assert found.is_cuda
    assert (pretend_gpu.counts.launches.total(), pretend_gpu.counts.uploads.total()) == (0, 1)


@needs_data
def test_a_lack_of_memory_is_not_blamed_on_elmos_files(tmp_path, monkeypatch):
    monkeypatch.setenv("TREEBENCH_CACHE", str(tmp_path))
    monkeypatch.setattr(torch.nn.functional, "conv1d", lambda *_: torch.empty(2**60))
    with pytest.raises(TreebenchError, match=r"^out of memory on cpu"):
        vectors(ELMO / "lm_weights.hdf5").of(["cat"])


def test_elmo_names_what_it_lacks(tmp_path, monkeypatch):
    weights = tmp_path / "big_weights.hdf5"
    weights.write_text("no weights")
    with pytest.raises(TreebenchError, match=r"needs big_options\.json or options\.json"):
        vectors(weights)
    (tmp_path / "big_options.json").write_text('{"char_cnn": {}}')
    with pytest.raises(TreebenchError, match="cannot be read as ELMo's weights"):
        vectors(weights).of(["a"])
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(TreebenchError, match=r"h5py: pip install '\.\[vectors\]' in"):
        vectors(weights).of(["a"])


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    from transformers import BertConfig, BertModel

    folder = tmp_path_factory.mktemp("bert")
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2}
    model = BertModel(BertConfig(vocab_size=len(PIECES), num_hidden_layers=1, **sizes)).eval()
    model.save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(PIECES), encoding="utf-8")
    return model, folder


def test_a_word_is_the_mean_of_its_pieces_when_it_stands_alone(bert):
    model, folder = bert
    spellings = {"the": [5], "cats": [6, 7], "子猫": [9, 8], "猫犬": [8, 1], "猫" * 900: [8] * 62}
    found = vectors(folder).of([*spellings, "dog", "\u3000"])
    for vector, pieces in zip(found, spellings.values(), strict=False):
        states = model(torch.tensor([[2, *pieces, 3]])).last_hidden_state
        torch.testing.assert_close(vector, states[0, 1:-1].mean(0))
    assert not found[-2:].any()


def test_a_name_is_fetched_from_the_hub(bert, monkeypatch):
    def download(name, *file, **patterns):
        if name != "owner/tiny":
            raise OSError("404\nnot found")
        return str(bert[1])

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    assert vectors("owner/tiny").identity() == {**vectors(bert[1]).identity(), "name": "owner/tiny"}
    with pytest.raises(TreebenchError, match=r"owner/typo is no file, .*404 not found"):
        vectors("owner/typo")


def test_pickles_code_and_partial_weights_are_refused(bert, tmp_path):
    folder = shutil.copytree(bert[1], tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps({**config, "num_hidden_layers": 2}))
    with pytest.raises(TreebenchError, match=r"the weights lack encoder\.layer\.1"):
        vectors(folder).of(["the"])

    own_code = {"model_type": "own", "auto_map": {"AutoConfig": "own.A", "AutoModel": "own.B"}}
    (folder / "config.json").write_text(json.dumps({**config, **own_code}))
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(TreebenchError, match=r"cannot embed words .*custom code"):
        vectors(folder).of(["the"])
    assert not (tmp_path / "ran").exists()

    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(TreebenchError, match="pickled weights are never loaded"):
        vectors(folder)


def test_a_missing_library_is_named(bert, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(TreebenchError, match=r"transformers: pip install '\.\[vectors\]' in"):
        vectors(shutil.copytree(bert[1], tmp_path / "model")).of(["the"])
