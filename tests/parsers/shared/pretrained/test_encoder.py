"""The one loader of Hugging Face encoders, on a tiny one."""

import hashlib
import http.server
import json
import os
import subprocess
import sys
import threading

import pytest
import torch

from tests.helpers import tiny_encoder
from treebench import TreebenchError
from treebench.pretrained import Encoder


@pytest.fixture(scope="module")
def encoder():
    return Encoder(str(tiny_encoder()))


def spelt(encoder, words):
    return [encoder.tokeniser.convert_ids_to_tokens(ids) for ids in encoder.pieces(words)]


def test_a_words_pieces_are_pooled_and_the_special_tokens_dropped(encoder):
    words, places = ["the", "cats", "sat"], [[1], [2, 3], [4, 5, 6]]
    ids = encoder.tokeniser("the cats sat", return_tensors="pt")["input_ids"]
    raw = encoder.model(ids, output_attentions=True, output_hidden_states=True)
    states, weights = torch.cat(raw.hidden_states), torch.cat(raw.attentions)
    # The longer neighbour makes the batch pad this sentence.
    reading, _ = encoder.read([words, ["a", "much", "longer", "one"]])
    for word, own in enumerate(places):
        torch.testing.assert_close(reading.states[:, word], states[:, own].mean(1))
        row = torch.stack([weights[:, :, own][..., to].sum(3).mean(2) for to in places], dim=2)
        torch.testing.assert_close(reading.attention[:, :, word], row / row.sum(2, keepdim=True))


def test_every_word_has_a_piece_and_none_is_taken_for_a_special_token(encoder):
    found = spelt(encoder, ["\u200b", "猫", "-LRB-", "a-rrb-", "[SEP]", "a" * 90])
    assert found[:4] == [["[UNK]"], ["[UNK]"], ["("], ["a", ")"]]
    assert found[4] == ["[", "s", "##e", "##p", "]"]
    assert len(found[5]) == 30


def test_a_sentence_longer_than_the_window_is_the_mean_of_overlapping_windows(encoder):
    words = [*"abcdefghijklmnopqrst" * 2, *"uvwxy"]
    before, whole, after = encoder.read([["the"], words, ["cat"]])
    first, second = encoder.read([words[:30], words[15:]])
    assert before.states.shape == after.states.shape == (5, 1, 8)
    both = (first.states[:, 15:] + second.states[:, :15]) / 2
    expected = torch.cat([first.states[:, :15], both, second.states[:, 15:]], dim=1)
    torch.testing.assert_close(whole.states, expected)
    torch.testing.assert_close(whole.attention[:, :, :15, :30], first.attention[:, :, :15])
    torch.testing.assert_close(whole.attention.sum(3), torch.ones(4, 2, 45))


def test_words_that_each_fill_the_window_are_read(encoder):
    (reading,) = encoder.read([["a" * 90, "b", "c" * 90]])
    assert reading.states.isfinite().all() and reading.attention.shape == (4, 2, 3, 3)


@pytest.mark.parametrize("sentence", ["the cat", []])
def test_a_sentence_must_be_a_list_of_words(encoder, sentence):
    with pytest.raises(TreebenchError, match="sentence 2 must be a list of one word or more"):
        list(encoder.read([["the"], sentence]))


class MirrorWithoutListing(http.server.BaseHTTPRequestHandler):
    """Serves the tiny encoder's files by name, and nothing of the hub's API."""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_HEAD(self):
        path = tiny_encoder() / self.path.rpartition("/")[2]
        is_there = self.path.startswith("/owner/tiny/resolve/") and path.is_file()
        content = path.read_bytes() if is_there else b""
        self.send_response(200 if is_there else 404)
        self.send_header("ETag", json.dumps(hashlib.sha1(content).hexdigest()))
        self.send_header("X-Repo-Commit", "1" * 40)
        self.send_header("Content-Length", str(len(content)))
        if not is_there:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.end_headers()
        return content


@pytest.mark.slow
def test_a_mirror_that_lists_no_files_will_do(tmp_path):
    folder = tiny_encoder()
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), MirrorWithoutListing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path)}
        code = (
            "from treebench.parsers.shared.vectors import WordVectors\n"
            f"print(*(WordVectors(name, 'cpu').digest for name in ['owner/tiny', {str(folder)!r}]))"
        )
        environment = os.environ | hub | {"no_proxy": "127.0.0.1"}
        digests = subprocess.check_output([sys.executable, "-c", code], env=environment)
        server.shutdown()
    fetched, local = digests.split()
    assert fetched == local
