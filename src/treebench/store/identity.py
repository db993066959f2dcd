"""Which keys make a run's result its own. Identities are plain dicts, by dotted key."""

import hashlib
import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from treebench.store import migrate

Identity = dict[str, Any]

FOR_MODELS = ("heads", "embeddings", "stop_words", "skipped_words", "stop_tags")
"""Keys of `dataset` that say nothing of its files: the defaults that models take for it."""

PATHS = ("dataset.root", "dataset.text")
"""The data at these paths counts by its digest. The paths themselves do not count."""

CIRCUMSTANCES = re.compile(
    r"device|threads|runs|out|force|trainer\.(checkpoint_minutes|keep_checkpoint)"
    r"|trainer\.(tensorboard|callback|dev_f1)"
    # These keys only feed others, or label a row.
    r"|tuned|teacher(_titles|_saw_trees|_is_pretrained|_models\..*)?|trust|trained_on\.run|overridden(\..*)?"
    r"|dataset\.(download.*|protocol)"
    # These keys only turn an error into success.
    r"|dataset\.(empty_phrases|keep)"
)
"""The keys that cannot change a result."""


def identify(
    values: Mapping[str, Any], added: Mapping[str, Any], *, has_budget: bool, is_supervised: bool
) -> Identity:
    """The keys and values of a config that decide its result.

    `added` holds the keys that came after a release, which count only when they are changed.
    """
    unread = {f"dataset.{key}" for key in FOR_MODELS if not (is_supervised and key == "heads")}
    if not is_supervised or values.get("heads_digest"):
        unread.add("dataset.heads" if is_supervised else "heads_digest")
    unread |= {f"model.{option}" for option in values.get("file_digests") or ()}
    flat = flatten(values)
    if "model._target_" in flat:
        flat["model._target_"] = migrate.first_target(flat["model._target_"])
    return {
        key: float(value) if type(value) is int else value
        for key, value in flat.items()
        if not CIRCUMSTANCES.fullmatch(key)
        and key not in unread
        and (has_budget or not key.startswith("trainer."))
        and not (key in added and added[key] == value)
    }


def without(identity: Identity, keys: Collection[str]) -> Identity:
    return {key: value for key, value in identity.items() if key not in keys}


def differences(ours: Identity, theirs: Identity) -> list[str]:
    """The keys on which two identities disagree, the model's name first."""
    keys = sorted(ours.keys() | theirs.keys(), key=lambda key: (key != "model.name", key))
    return [key for key in keys if ours.get(key) != theirs.get(key)]


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        is_section = isinstance(value, dict)
        flat |= flatten(value, f"{prefix}{key}.") if is_section else {f"{prefix}{key}": value}
    return flat


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
