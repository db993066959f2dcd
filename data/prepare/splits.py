"""From a treebank's files, and any plain text, to cleaned train, dev and test sets."""

from collections.abc import Collection
from pathlib import Path

from treebench.data.prepare.plain_text import clean_text
from treebench.data.treebanks.cleaning import Cleaner
from treebench.data.treebanks.dialects import Dialect
from treebench.data.treebanks.download import local_root, locate
from treebench.data.treebanks.drawing import draw_splits
from treebench.data.treebanks.folders import POOL, Files
from treebench.data.treebanks.layout import Splits
from treebench.data.treebanks.options import Treebank
from treebench.data.treebanks.registry import layout_of
from treebench.data.treebanks.survey import Survey
from treebench.support.errors import TreebenchError

_DEFAULT_SHARE = 0.1  # As in conf/config.yaml.


def source_files(treebank: Treebank) -> Files:
    """The tree files that are read, downloaded if need be. Empty for plain text alone."""
    layout = layout_of(treebank)
    if treebank.text and not Path(treebank.text).is_file():
        raise TreebenchError(f"dataset.text: there is no such file as {treebank.text}")
    if not layout.has_files(treebank) or _is_text_alone(treebank):
        return {}
    files = layout.find(treebank, locate(treebank))
    return {"test": files["test"]} if treebank.text and "test" in files else files


def _is_text_alone(treebank: Treebank) -> bool:
    is_unknown = treebank.layout == "custom" and not treebank.download
    return bool(treebank.text) and is_unknown and not local_root(treebank)


def clean_splits(files: Files, cleaner: Cleaner) -> tuple[Splits, list[str]]:
    """The three splits, and warnings about what was read."""
    treebank = cleaner.treebank
    layout, dialect, survey = layout_of(treebank), Dialect(treebank), Survey(cleaner)
    if layout.is_surveyed(treebank) and not cleaner.annotated:
        splits = layout.split(files, lambda path: map(survey.count, dialect.read(path)), cleaner)
    else:
        splits = layout.split(files, dialect.read, cleaner)
    warnings = dialect.warnings() + survey.check()
    if treebank.text:
        pool = clean_text(Path(treebank.text), cleaner)
        test = splits.get("test", [])
        tested = {each.key.lower() for each in test if each.key}
        unseen = [each for each in pool if each.key.lower() not in tested] if tested else pool
        splits = {"test": test, POOL: unseen}
        if not unseen:
            raise TreebenchError("every sentence of dataset.text is in the test set")
        if copies := len(pool) - len(unseen):
            warnings.append(
                f"left out {copies:,} sentences of dataset.text that are in the test set"
            )
    shares = {"test": treebank.test_share, "dev": treebank.dev_share}
    missing = {split: share for split, share in shares.items() if split not in splits}
    _refuse_unused_keys(treebank, missing)
    if POOL in splits:
        splits |= draw_splits(splits.pop(POOL), missing, treebank.split_seed)
    return splits, warnings


def _refuse_unused_keys(treebank: Treebank, drawn: Collection[str]) -> None:
    """Refuse a seed or a share for a split that is fixed, as it would seem to have an effect."""
    unused = {f"{split}_share": _DEFAULT_SHARE for split in ("dev", "test") if split not in drawn}
    for key, default in (unused if drawn else {"split_seed": 0, **unused}).items():
        if getattr(treebank, key) != default:
            raise TreebenchError(
                f"dataset.{key} would have no effect, as that split of {treebank.name} is fixed; "
                "leave it out"
            )
