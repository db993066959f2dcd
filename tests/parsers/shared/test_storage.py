import errno
import json
import os
import resource

import numpy as np
import pytest

from treebench.parsers.shared.storage import open_model, save_model
from treebench.support.errors import TreebenchError

FACTS = {"words": ("猫", "dog"), "counts": {10: 0.1, 9: 2}}
ARRAYS = {
    "turned": np.arange(1.0, 6001).reshape(60, 100).T,
    "scalar": np.array(3),
    "none": np.zeros((0, 3), np.int32),
    "flags": np.array([True, False]),
}


def read(folder):
    with open_model(folder) as (facts, arrays):
        return facts, arrays


def test_a_model_comes_back_whole_with_or_without_a_checksum(tmp_path):
    save_model(tmp_path, FACTS, ARRAYS)
    facts, arrays = read(tmp_path)
    assert facts["words"] == ["猫", "dog"]
    np.testing.assert_equal(arrays, ARRAYS)
    (tmp_path / "model.json").write_text(json.dumps({"format": 1, **FACTS}))
    np.testing.assert_equal(read(tmp_path)[1], ARRAYS)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("arrays.safetensors", lambda whole: whole[:8192] + bytes(4096) + whole[12288:]),
        ("arrays.safetensors", lambda whole: whole.replace(b"[100,60]", b"[60,100]")),
        ("model.json", lambda whole: whole.replace(b"dog", b"cog")),
        ("model.json", lambda whole: whole.replace(b"checksum", b"checksun")),
    ],
)
def test_damage_that_leaves_the_files_readable_is_caught(name, damage, tmp_path):
    save_model(tmp_path, FACTS, ARRAYS)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(TreebenchError, match="does not match its checksum"):
        read(tmp_path)


def test_files_get_the_users_umask(tmp_path):
    before = os.umask(0o027)
    try:
        save_model(tmp_path, FACTS, ARRAYS)
    finally:
        os.umask(before)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o640}


def test_a_write_that_finds_no_room_names_the_file_and_keeps_the_old_one(tmp_path):
    save_model(tmp_path, FACTS, ARRAYS)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError) as caught:
            save_model(tmp_path, FACTS, {"other": np.ones(1000)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.errno == errno.EFBIG
    assert caught.value.filename == str(tmp_path / "arrays.safetensors")
    assert {path.name for path in tmp_path.iterdir()} == {"arrays.safetensors", "model.json"}
    np.testing.assert_equal(read(tmp_path)[1], ARRAYS)
