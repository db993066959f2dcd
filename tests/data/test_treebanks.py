"""The treebanks that are known by name: preparing, finding and downloading them."""

import csv
import hashlib
import shutil
import threading
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.helpers import DATA, load_corpus, needs_data, succeed, write_ptb_layout
from treebench.config import compose
from treebench.data.protocols import ACL2020, CORRECTED, PROTOCOLS
from treebench.data.treebanks.cleaning import Cleaner
from treebench.data.treebanks.download import locate
from treebench.data.treebanks.registry import layout_of
from treebench.data.trees.brackets import parse_tree
from treebench.data.trees.forest import Forest
from treebench.support import downloads
from treebench.support.errors import TreebenchError

with Path(__file__).with_name("prepared.tsv").open() as file:
    DIGESTS = list(csv.DictReader(file, delimiter="\t"))


def cleaned(text, dataset, protocol, *, punctuation):
    treebank = compose([f"dataset={dataset}"]).treebank
    cleaner = Cleaner(treebank, PROTOCOLS[protocol], punctuation=punctuation)
    [tree] = cleaner.clean(Forest.of([parse_tree(text)]))
    return tree.line % tuple(tree.forms.split())


def find_files(treebank, root):
    return layout_of(treebank).find(treebank, root)


@needs_data
@pytest.mark.slow
@pytest.mark.parametrize("row", DIGESTS, ids=lambda row: "-".join(list(row.values())[:4]))
def test_prepared_files_have_the_reference_digests(row):
    corpus = load_corpus(*(f"{key}={row[key]}" for key in ("dataset", "setting", "protocol")))
    content = (corpus.folder / row["split"]).read_bytes()
    assert content.count(b"\n") == int(row["trees"])
    assert hashlib.sha256(content).hexdigest() == row["sha256"]


@needs_data
@pytest.mark.parametrize(
    ("dataset", "sizes", "digest"),
    [
        ("icon", [7918, 1000, 1000], "d708bc7cf1b9"),
        ("greynir", [3953, 450, 500], "c98f1ac53340"),
        pytest.param("icepahc", [56313, 7291, 7236], "e1c8a875d1aa", marks=pytest.mark.slow),
    ],
)
def test_the_open_treebanks_keep_their_splits(dataset, sizes, digest):
    corpus = load_corpus(f"dataset={dataset}", "setting=len40_nopunct", "protocol=kim2019")
    files = [(corpus.folder / split).read_bytes() for split in ("train", "dev", "test")]
    assert [content.count(b"\n") for content in files] == sizes
    assert hashlib.sha256(files[2]).hexdigest().startswith(digest)


@pytest.mark.parametrize(
    ("protocol", "he", "number"), [("acl2020", "NP", "NP"), ("corrected", "PRP", "CD")]
)
def test_cleaning(protocol, he, number):
    raw = "( (S (LST (LS 1)) (NP-SBJ=2 (PRP He)) (VP (V paid) (NP (CD 1,000) (-NONE- *))) (. .)) )"
    words = f"({he} He) (VP (V paid) ({number} 1,000))"
    assert cleaned(raw, "ptb", protocol, punctuation=True) == f"(S {words} (. .))"
    assert cleaned(raw, "ptb", protocol, punctuation=False) == f"(S {words})"


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_icepahcs_stray_tokens_go(protocol):
    raw = "(IP (VB fara-fara) (LB |) (NP ICH*-1) (ADV nú-nú) (- -) (.-TTT .-.))"
    assert cleaned(raw, "icepahc", protocol, punctuation=False) == "(IP (VB fara) (ADV nú))"


def test_numbers():
    assert {CORRECTED.normalise(word) for word in ("7", "1,234,567", "-.5", "1E3", "４２")} == {
        "[num]"
    }
    assert [CORRECTED.normalise(word) for word in ("1,23", "NaN", "3rd")] == ["1,23", "nan", "3rd"]
    assert ACL2020.normalise("Infinity") == "[num]"


def test_prepare_writes_three_files_that_can_be_used_as_they_stand(tmp_path):
    out = tmp_path / "données, 日本語 (1)"
    succeed("prepare", "setting=len12_punct", f"out={out}")
    assert sorted(path.name for path in out.glob("[!.]*")) == ["dev", "test", "train"]
    demo = load_corpus("dataset=demo", "setting=len12_punct")
    again = load_corpus("dataset=prepared", f"dataset.root={out}", "setting=len12_punct")
    assert (again.digest, again.train) == (demo.digest, demo.train)
    assert max(map(len, demo.train + demo.dev)) == 12 < max(map(len, demo.test))


@needs_data
def test_craft_is_split_by_article():
    treebank = compose(["dataset=craft"]).treebank
    files = find_files(treebank, locate(treebank))
    with (DATA / "craft/articles.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["included"] == "yes"]
    found = {path.stem: split for split, paths in files.items() for path in paths}
    assert found == {row["pmid"]: row["official_split"] for row in rows}
    tags = {tag for each in load_corpus("dataset=craft").test for tag in each.tags}
    assert "NN" in tags and not tags & {"HYPH", ",", "-NONE-"}


@needs_data
@pytest.mark.parametrize("upper", [False, True])
def test_ptb_is_found_from_any_level(upper, tmp_path):
    levels = ["treebank_3", "parsed", "mrg", "wsj"]
    wsj = tmp_path.joinpath(*(name.upper() if upper else name for name in levels))
    write_ptb_layout(wsj, upper)
    (wsj / "MERGE.LOG").write_text("not a section")
    (wsj / "23" / "._wsj_0024.mrg").write_bytes(b"\0\5\26\7")
    first = min((wsj / "23").glob("[wW]*"))
    first.write_text("*x*x*x*x*x*\n*x*  Copyright (C) 1995  *x*\n*x*x*x*x*x*\n" + first.read_text())
    corpora = [
        load_corpus("dataset=ptb", f"dataset.root={root}") for root in (wsj, *wsj.parents[:3])
    ]
    assert len({corpus.digest for corpus in corpora}) == 1
    section_23 = [path.read_text() for path in sorted((DATA / "wsj_sample").glob("*.mrg"))[23::25]]
    assert len(corpora[0].test) == sum(text.count("\n(") for text in section_23)

    shutil.rmtree(wsj / "07")
    shutil.rmtree(wsj / "22")
    with pytest.raises(TreebenchError, match="section 07, 22;"):
        find_files(compose(["dataset=ptb"]).treebank, wsj.parent)


class BusyServer(SimpleHTTPRequestHandler):
    """It turns away the first two requests for any path with `busy` in it."""

    def do_GET(self):
        self.server.requests[self.path] += 1
        if "busy" in self.path and self.server.requests[self.path] < 3:
            self.send_response(429)
            self.send_header("Retry-After", "0")
            self.end_headers()
        else:
            super().do_GET()


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback server for the folder `served`, and an empty cache as the only other source."""
    monkeypatch.delenv("TREEBENCH_DATA", raising=False)
    monkeypatch.setenv("TREEBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "served").mkdir()
    handler = partial(BusyServer, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as httpd:
        httpd.requests = Counter()
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{httpd.server_port}"
        httpd.shutdown()


@needs_data
@pytest.mark.parametrize(
    ("dataset", "source", "inside"),
    [
        ("ktb", "keyaki", "KeyakiTreebank-0750f5b"),
        ("wsj_sample", "wsj_sample", "treebank/combined"),
        ("craft", "craft/trees", None),
        ("icon", "icon", None),
        ("icepahc", "icepahc/finished", None),
        pytest.param("greynir", "greynir", None, marks=pytest.mark.slow),
    ],
)
def test_downloads_are_checked_against_the_shipped_digest(
    dataset, source, inside, server, tmp_path
):
    served = tmp_path / "served"
    shutil.copytree(DATA / source, served / "files" / (inside or ""), copy_function=shutil.copyfile)
    if inside:
        shutil.make_archive(served / "files", "zip", served / "files")
    url = f"{server}/files{'.zip' if inside else ''}"
    treebank = compose([f"dataset={dataset}", f"dataset.download.url={url}"]).treebank
    root = locate(treebank)
    assert root.parent == tmp_path / "cache" and find_files(treebank, root)
    offline = compose([f"dataset={dataset}", f"dataset.download.url={server}/gone"]).treebank
    assert locate(offline) == root


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gone", "download .*404"),
        ("page", "expected trees"),
        ("other.zip", "expected trees"),
    ],
)
def test_a_bad_download_leaves_no_treebank(name, cause, server, tmp_path):
    (tmp_path / "served/page").write_text("<html>Please log in</html>")
    (tmp_path / "top/treebank").mkdir(parents=True)
    (tmp_path / "top/treebank/a.psd").write_text("( (N a))")
    shutil.make_archive(tmp_path / "served/other", "zip", tmp_path, "top")
    with pytest.raises(TreebenchError, match=cause):
        locate(compose(["dataset=ktb", f"dataset.download.url={server}/{name}"]).treebank)
    assert not (tmp_path / "cache/keyaki").exists()


def test_a_download_outlasts_a_busy_server_and_has_the_usual_mode(server, tmp_path, monkeypatch):
    monkeypatch.setattr(downloads.RETRY, "backoff_factor", 0)
    served, saved = tmp_path / "served/busy", tmp_path / "saved"
    served.write_text("trees")
    downloads.fetch(f"{server}/busy", saved, "")
    assert (saved.read_text(), saved.stat().st_mode) == ("trees", served.stat().st_mode)


def test_ptb_says_where_to_get_it(server):
    with pytest.raises(TreebenchError, match=r"LDC99T42.*dataset\.root="):
        locate(compose(["dataset=ptb"]).treebank)
