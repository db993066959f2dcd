"""A run's `config.yaml`, which is made to be shared and so shows nobody's folders.

It keeps only the last name of an absolute path. The whole paths lie beside it, in `paths.json`.
"""

import re
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

from treebench.store.formats import FORMAT, read_yaml, write_yaml
from treebench.store.run_folder import CONFIG_FILE, PATHS_FILE
from treebench.support.errors import DamagedFile
from treebench.support.files import read_json, write_json

_ABSOLUTE = re.compile(r"~?/\.?\w")  # The punctuation tags / and ~ are no paths.
_FOLDERS_IN_TEXT = re.compile(r"""(?<![\w./:])~?/(?:[^/:;,'"]*[^/:;,'"\s]/)+""")


def write_config(folder: Path, values: Mapping[str, Any]) -> None:
    write_json(folder / PATHS_FILE, {"format": FORMAT, "paths": _paths_in(values)})
    write_yaml(folder / CONFIG_FILE, without_paths(dict(values)))


def read_config(folder: Path) -> dict[str, Any]:
    """The run's config, with whole paths if its `paths.json` is there."""
    values = read_yaml(folder / CONFIG_FILE)
    if (path := folder / PATHS_FILE).exists():
        paths = read_json(path, FORMAT).get("paths")
        if not isinstance(paths, dict):
            raise DamagedFile(f"{path}: the key 'paths' is missing")
        _restore(values, paths)
    return values


def without_paths(value: Any) -> Any:
    """Plain data, with each absolute path cut down to its last name.

    >>> without_paths({"root": "/home/me/ptb", "teacher": ["/runs/a"], "tags": ["/"]})
    {'root': 'ptb', 'teacher': ['a'], 'tags': ['/']}
    """
    if isinstance(value, dict):
        return {key: without_paths(each) for key, each in value.items()}
    if isinstance(value, list):
        return [without_paths(each) for each in value]
    return PurePath(value).name if isinstance(value, str) and _ABSOLUTE.match(value) else value


def text_without_paths(message: str) -> str:
    """A message, with each absolute path in it cut down to its last name.

    >>> text_without_paths("/home/my name/tb/a.mrg:3: no tree is in /tmp/b")
    'a.mrg:3: no tree is in b'
    """
    return _FOLDERS_IN_TEXT.sub("", message)


def _paths_in(values: Mapping[str, Any]) -> dict[str, Any]:
    """The part of a nested config that `without_paths` changes."""
    return {
        key: _paths_in(value) if isinstance(value, dict) else value
        for key, value in values.items()
        if without_paths(value) != value
    }


def _restore(values: dict[str, Any], paths: Mapping[str, Any]) -> None:
    for key, whole in paths.items():
        if isinstance(whole, dict) and isinstance(values.get(key), dict):
            _restore(values[key], whole)
        elif values.get(key) == without_paths(whole):  # A value that was edited since stands.
            values[key] = whole
