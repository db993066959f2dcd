"""numba's cache of machine code, which the nodes of a cluster may share."""

import numba

from treebench.parsers.shared import compiled


def test_each_kind_of_processor_has_files_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    for processor in "one", "other", "one":
        monkeypatch.setattr(compiled, "_PROCESSOR", processor)
        assert compiled.cached()(lambda x: x + 1)(1) == 2
    assert len(list(tmp_path.rglob("*.nbi"))) == 2
