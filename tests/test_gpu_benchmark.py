"""The command that measures a GPU, tried out on the CPU."""

import json

import pytest

from benchmarks import gpu
from treebench.support.errors import TreebenchError


@pytest.mark.slow
def test_its_parts_add_up_to_one_record(tmp_path, capsys):
    path = tmp_path / "gpu.json"
    small = ["--record", str(path), "--device", "cpu", "--small", "--max-length", "8"]
    assert gpu.main(["speed", "--models", "npcfg", *small]) == 0
    assert gpu.main(["speed", "profile", "--models", "prpn", *small]) == 0
    record = json.loads(path.read_text())
    assert list(record["speed"]) == ["npcfg", "prpn"] and record["profile"]["prpn"]["kernels"] > 0
    assert f"{record['speed']['prpn']['sentences_per_s']:,.0f} |" in capsys.readouterr().out
    with pytest.raises(TreebenchError, match="another machine or size"):
        gpu.main(["speed", *small, "--max-length", "9"])
