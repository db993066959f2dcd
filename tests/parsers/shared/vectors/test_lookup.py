"""Names, downloads, the cache, and coverage."""

import gzip
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch

from tests.helpers import DATA, needs_data
from treebench.parsers.shared.vectors import WordVectors, names
from treebench.support.errors import TreebenchError

TEXT = "2 2\n猫 1 2\nが 3 4\n"


def vectors(name):
    return WordVectors(str(name), torch.device("cpu"))


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TREEBENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "vectors"


@pytest.fixture
def server(monkeypatch):
    """Stands in for the makers' hosts. It serves `files` by name, less `withheld` bytes."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            local.requests.append(self.path)
            content = local.files.get(self.path[1:])
            if content is None:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return self.wfile.write(content[: len(content) - local.withheld])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as local:
        local.files, local.requests, local.withheld = {}, [], 0
        for name, urls in names.DOWNLOADS.items():
            here = [f"http://127.0.0.1:{local.server_port}/{url.split('/')[-1]}" for url in urls]
            monkeypatch.setitem(names.DOWNLOADS, name, here)
        threading.Thread(target=local.serve_forever, args=[0.01]).start()
        yield local
        local.shutdown()


@pytest.fixture
def passes(monkeypatch):
    """The words that each pass over a text file looked for."""
    asked, read_text = [], names.read_text

    def counted(path, words):
        asked.append(words)
        return read_text(path, words)

    monkeypatch.setattr(names, "read_text", counted)
    return asked


def test_jobs_at_once_download_once_and_read_once(server, passes):
    server.files["cc.ja.300.vec.gz"] = gzip.compress(TEXT.encode())
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda _: vectors("fasttext-ja").of(["が", "犬"]).tolist(), range(4))
        assert list(found) == [[[3, 4], [0, 0]]] * 4
    assert len(server.requests) == len(passes) == 1


@needs_data
def test_elmo_is_downloaded_with_its_options(server):
    for part, file in ("options.json", "options.json"), ("weights.hdf5", "lm_weights.hdf5"):
        content = (DATA / "elmo" / file).read_bytes()
        server.files[f"elmo_2x4096_512_2048cnn_2xhighway_{part}"] = content
    downloaded, local = vectors("elmo"), vectors(DATA / "elmo" / "lm_weights.hdf5")
    assert torch.equal(downloaded.of(["the"]), local.of(["the"]))
    assert downloaded.identity() == {"name": "elmo", "digest": local.digest, "dimension": 32}


def test_a_failed_download_leaves_nothing_and_says_what_to_do(server, cache):
    with pytest.raises(TreebenchError, match=r"could not download .*404.*save it as .*vec\.gz"):
        vectors("fasttext-ja")
    server.files["cc.ja.300.vec.gz"], server.withheld = gzip.compress(TEXT.encode()), 5
    with pytest.raises(TreebenchError, match="could not download"):
        vectors("fasttext-ja")
    assert all(path.suffix == ".lock" for path in cache.iterdir())
    server.withheld = 0
    assert vectors("fasttext-ja").of(["猫"]).tolist() == [[1, 2]]


@pytest.mark.parametrize(
    "name", ["", "glove", "ELMo", "vectors/typo.vec", "/no/such", "a/b/c", "~nouser/x", "x" * 300]
)
def test_an_unknown_name_is_refused(name):
    with pytest.raises(TreebenchError, match="no such file or folder"):
        vectors(name)


def test_a_word_is_sought_once_until_the_file_changes(tmp_path, passes):
    path = tmp_path / "v.vec"
    path.write_text(TEXT, encoding="utf-8")
    first = vectors(path)
    first.look_up(["猫", "犬"])
    assert vectors(path).of(["犬", "が", "猫"]).tolist() == [[0, 0], [3, 4], [1, 2]]
    assert first.of(["が"]).tolist() == [[3, 4]]
    assert passes == [["犬", "猫"], ["が"]]
    assert vectors(shutil.copy(path, tmp_path / "copy.vec")).digest == first.digest

    path.write_text(TEXT.replace("1 2", "1 25"), encoding="utf-8")
    changed = vectors(path)
    assert changed.of(["猫"]).tolist() == [[1, 25]]
    assert changed.digest != first.digest


@pytest.mark.parametrize(
    "spoil", [lambda _: b"spoilt", lambda content: content.replace(b"\0\0\x80?", bytes(4))]
)
def test_a_damaged_cache_is_made_again(spoil, tmp_path, passes, cache, caplog):
    path = tmp_path / "v.vec"
    path.write_text(TEXT, encoding="utf-8")
    vectors(path).look_up(["猫"])
    (file,) = cache.glob("*.safetensors")
    file.write_bytes(spoil(file.read_bytes()))
    assert [vectors(path).of(["猫"]).tolist() for _ in range(2)] == [[[1, 2]]] * 2
    assert len(passes) == 2
    assert caplog.text.count("file is damaged") == 1


def test_coverage_counts_tokens_and_none_is_an_error(tmp_path, caplog):
    (tmp_path / "v.vec").write_text(TEXT, encoding="utf-8")
    assert vectors(tmp_path / "v.vec").report_coverage(["猫", "犬", "犬", "犬"]) == 0.25
    assert "25.0% of the training tokens (1 of 2 words)" in caplog.text
    with pytest.raises(TreebenchError, match="none of the training words"):
        vectors(tmp_path / "v.vec").report_coverage(["cat"])


def test_random_vectors_depend_on_the_word_alone():
    many = vectors("random").of([*map(str, range(200)), "cat"])
    assert torch.equal(many[-1], vectors("random").of(["cat"])[0])
    assert many.shape == (201, 300)
    assert len(many.unique(dim=0)) == 201
    assert (many.mean().item(), many.std().item()) == pytest.approx((0, 1), abs=0.02)
    # Saved models depend on these values.
    assert many[-1, :2].tolist() == pytest.approx([0.506294, -1.005986], abs=1e-6)
