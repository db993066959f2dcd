"""Turns what an earlier release stored into today's shape. No other module knows older formats.

Each step is pure and runs on reading, so stored files are never rewritten.
"""

import errno
import os
import re
from collections.abc import Collection, Mapping
from typing import Any

_FORMAT_1_MODELS = {
    "prpn": ("PRPN", "unsupervised"),
    "urnng": ("URNNG", "unsupervised"),
    "diora": ("DIORA", "unsupervised"),
    "ccl": ("CCL", "unsupervised"),
    "ccm": ("CCM", "unsupervised"),
    "npcfg": ("Neural PCFG", "unsupervised"),
    "cpcfg": ("Compound PCFG", "unsupervised"),
    "lbranch": ("Left-branching", "baseline"),
    "rbranch": ("Right-branching", "baseline"),
    "ubound": ("Upper bound", "oracle"),
}
"""The title and kind of each model of release 0.1, which stored neither."""

_BLAMELESS_MESSAGES = re.compile(
    "|".join(
        [
            *map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ESTALE)),
            "ended as (BOOT_FAIL|NODE_FAIL|PREEMPTED|FAILED|COMPLETED), without a result",
            "DUE TO (NODE FAILURE|PREEMPTION)",
            "left the queue without (a result$|a result or a word from Slurm|a log)",
        ]
    )
)
"""How releases up to 0.2, which stored only a message, worded the failure of a disk or a node."""

_MOVED_CLASSES = {
    f"treebench.parsers.{old}": f"treebench.parsers.{new}"
    for old, new in {
        "factored_pcfg.parser.RankSpacePCFG": "pcfg.factored.parser.RankSpacePCFG",
        "factored_pcfg.parser.SimpleCompoundPCFG": "pcfg.factored.parser.SimpleCompoundPCFG",
        "factored_pcfg.parser.SimplePCFG": "pcfg.factored.parser.SimplePCFG",
        "factored_pcfg.parser.TensorPCFG": "pcfg.factored.parser.TensorPCFG",
        "supervised.collins.Collins": "supervised.grammars.collins.Collins",
        "supervised.dop.DOP": "supervised.grammars.dop.DOP",
        "supervised.treebank_pcfg.TreebankPCFG": "supervised.grammars.treebank_pcfg.TreebankPCFG",
        "supervised.left_corner.LeftCorner": "supervised.transitions.left_corner.LeftCorner",
        "supervised.lr.ProbabilisticLR": "supervised.transitions.lr.ProbabilisticLR",
        "supervised.shift_reduce.ShiftReduce": "supervised.transitions.shift_reduce.ShiftReduce",
    }.items()
}
"""The import path under which a parser's class was first released, and its path today."""

_FIRST_PATHS = {new: old for old, new in _MOVED_CLASSES.items()}


def current_target(target: Any) -> Any:
    """Where to import the class that a config's `model._target_` names."""
    return _MOVED_CLASSES.get(str(target), target)


def first_target(target: Any) -> Any:
    """A class's first import path. Identities use it, so moving a class strands no run."""
    return _FIRST_PATHS.get(str(target), target)


def record(content: dict[str, Any]) -> dict[str, Any]:
    """`metrics.json`. Format 1 has no title and no kind."""
    if content["format"] > 1:
        return content
    described = data_facts({}, str(content.get("model")))
    # In that release, `model._target_=null` made a model of any name the oracle.
    variant = content.get("variant")
    if isinstance(variant, dict) and variant.get("model._target_", "") is None:
        described["kind"] = "oracle"
    return described | content


def data_facts(content: dict[str, Any], model: str) -> dict[str, Any]:
    """`data.json` of a run of this model. Release 0.1 wrote no title and no kind."""
    title, kind = _FORMAT_1_MODELS.get(model, (model, "unsupervised"))
    return {"title": title, "kind": kind, **content}


def training_in(record: Mapping[str, Any]) -> dict[str, Any]:
    """`training.json`, whose facts release 0.1 kept only in `metrics.json`."""
    return {
        "cpu_s": record["timing"]["train_cpu_s"],
        "sentences": record["timing"]["train_sentences"],
        "wall_s": record["timing"]["train_wall_s"],
        "dev": {name: value for name, value in record["dev"].items() if value is not None},
        **record["training"],
    }


def unrecorded_keys(config: Mapping[str, Any]) -> list[str]:
    """The keys of today's configs that a stored one may lack, and cannot be compared by.

    Release 0.1 has no `source`. Up to 0.2, a model's files were known by their paths alone.
    """
    return [key for key in ("source", "file_digests") if not config.get(key)]


def trial(**fields: Any) -> dict[str, Any]:
    """A line of a tuning journal. Format 1 has a `perplexity` in place of a `value`."""
    value = fields.pop("perplexity", None)
    return failure(**{"objective": "perplexity", "value": value, **fields})


def failure(**fields: Any) -> dict[str, Any]:
    """A trial or a job's report, which says whether its error was a disk's or a node's."""
    return {"blameless": bool(_BLAMELESS_MESSAGES.search(fields.get("error") or "")), **fields}


def former_search_identities(
    identity: Mapping[str, Any], first_trial: Mapping[str, Any], free_keys: Collection[str]
) -> list[dict[str, Any]]:
    """The identities by which release 0.1 may have known a search, given with its data's paths.

    They held no `source`. They did hold the `free_keys`, paths and decoding options, which may
    have changed since, but which the identity of the search's first trial still tells.
    """
    ours = {key: value for key, value in identity.items() if key != "source"}
    return [ours, ours | {key: first_trial[key] for key in free_keys if key in first_trial}]


def has_no_checksum(facts: Mapping[str, Any]) -> bool:
    """Whether a saved model or a checkpoint is of format 1, which cannot be checked."""
    return facts["format"] == 1 and "checksum" not in facts
