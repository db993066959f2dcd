"""A run's whole training state, in one file that is replaced atomically."""

import json
import logging
from dataclasses import asdict
from pathlib import Path

from safetensors import SafetensorError, safe_open

from treebench.parsers.shared.storage import Arrays, is_intact, with_checksum, write_arrays
from treebench.parsers.shared.training.progress import Progress
from treebench.store.run_folder import DAMAGED_CHECKPOINT_FILE
from treebench.support.files import check_format

log = logging.getLogger(__name__)

FORMAT = 2


def save_checkpoint(path: Path, arrays: Arrays, progress: Progress) -> None:
    facts = with_checksum({"format": FORMAT, "progress": asdict(progress)}, arrays)
    write_arrays(path, arrays, {"treebench": json.dumps(facts)})


def load_checkpoint(path: Path) -> tuple[Arrays, Progress] | None:
    """The saved state, or None if there is none. A damaged file is set aside, with a warning."""
    if not path.exists():
        return None
    # safetensors reports a file that may not be read as one that is missing.
    path.open("rb").close()
    try:
        with safe_open(path, "numpy") as file:
            facts = json.loads(file.metadata()["treebench"])
            check_format(path, facts["format"], FORMAT)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (no dict)
        if is_intact(facts, arrays):
            return arrays, Progress(**facts["progress"])
    except (SafetensorError, KeyError, TypeError, ValueError):
        pass
    aside = path.replace(path.with_name(DAMAGED_CHECKPOINT_FILE))
    log.warning("%s is damaged, so training starts again; it is kept as %s", path, aside.name)
    return None
