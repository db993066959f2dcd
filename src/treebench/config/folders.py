"""Where a run lives. Its folder is named after its config, but found by what it holds."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from treebench.store.config_file import read_config
from treebench.store.formats import FORMAT
from treebench.store.identity import digest
from treebench.store.run_folder import CONFIG_FILE, DATA_FILE
from treebench.support.errors import TreebenchError
from treebench.support.files import read_json

if TYPE_CHECKING:
    from treebench.config.run_config import RunConfig

_data_digests: dict[str, str] = {}
"""The data's digest by `data_key`, so that a grid of moved runs reads its treebank once."""


def named(config: RunConfig) -> Path:
    """The folder that a new run gets, unless `out` says otherwise."""
    general = config.general
    data = _as_file_name(f"{config.treebank.name}_{config.setting.name}")
    model = _as_file_name(f"{config.model_name}_{general.protocol}_seed{general.seed}")
    return Path(general.runs, data, f"{model}_{digest(config.named_identity())[:8]}")


def find(config: RunConfig) -> Path:
    """The folder that holds this run, even if the data or the project has moved since."""
    new = named(config)
    # A sweep makes the folder before the run begins, so only a config shows that it is taken.
    if not (new / CONFIG_FILE).exists():
        for folder, stored in relatives(config):
            # Without the data nothing can be matched, and the run itself will say what is wrong.
            with suppress(TreebenchError):
                if not config.differences(stored) and data_digest(folder) == _own_digest(config):
                    return folder
    return new


def relatives(config: RunConfig) -> Iterator[tuple[Path, dict[str, Any]]]:
    """The stored configs of the same model and seed under `runs`, and of any run beside `out`."""
    new = named(config)
    paths = sorted(new.parent.glob(f"{new.name.rpartition('_')[0]}_*/{CONFIG_FILE}"))
    if config.general.out:
        with suppress(OSError):
            paths += sorted(Path(config.general.out).parent.glob(f"*/{CONFIG_FILE}"))
    for path in paths:
        with suppress(TreebenchError, OSError):
            yield path.parent, _read_config(path, path.stat().st_mtime_ns)


def data_digest(folder: Path) -> str:
    """The digest of the prepared data that a stored run saw."""
    return str(read_json(folder / DATA_FILE, FORMAT).get("digest"))


def data_key(config: RunConfig) -> str:
    """A key that is equal for the configs that describe the same corpus."""
    return digest([config.values.get(k) for k in ("dataset", "setting", "protocol", "trained_on")])


def _own_digest(config: RunConfig) -> str:
    if (key := data_key(config)) not in _data_digests:
        _data_digests[key] = config.corpus().digest
    return _data_digests[key]


@lru_cache(maxsize=10_000)
def _read_config(path: Path, modified: int) -> dict[str, Any]:
    return read_config(path.parent)


def _as_file_name(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name)[:80]
