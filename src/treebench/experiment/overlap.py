"""Making sure that no run is scored on sentences that it, or a teacher of it, was trained on.

A run keeps a fingerprint of each of its sentences in `sentences.json`. The check then still works
when the training data has moved, and the file gives none of the treebank's text away.
"""

import re
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from treebench.config import RunConfig
from treebench.config.folders import data_digest
from treebench.data.prepare.corpus import Corpus, prepare
from treebench.data.treebanks.options import SPLITS
from treebench.data.trees.tree import Sentence
from treebench.experiment.teachers import run_folders
from treebench.store.formats import FORMAT
from treebench.store.run_folder import SENTENCES_FILE
from treebench.support.errors import DamagedFile, TreebenchError
from treebench.support.files import read_json, write_json

Fingerprints = dict[str, set[int]]
"""The fingerprints of a run's sentences, by split."""

_CHANCE = 0.01
"""The share of tokens that two corpora may have in common by chance, in sentences like "Yes."."""

# Protocols and settings differ in whether they keep null elements, brackets and other marks.
_NOT_CONTENT = re.compile(r"^\*.*|-[lr][rcs]b-|\W")


def record_sentences(config: RunConfig, corpus: Corpus) -> None:
    """Write the run's fingerprints. What its teachers trained on counts as its own training."""
    own = _of_corpus(corpus)
    for folder in run_folders(config):
        if (teachers := checked(folder, config, corpus)) is not None:
            own["train"] |= teachers["train"]
    write(config.folder, own)


def checked(run: Path, config: RunConfig, corpus: Corpus) -> Fingerprints | None:
    """The fingerprints of a finished run, provided that its model may be scored on this corpus.

    None means that the run recorded none, and was trained on another treebank that is not here.
    """
    split, trained = config.provenance.split, RunConfig.stored(run)
    seen = _read(run) if (run / SENTENCES_FILE).exists() else _recovered(run, trained, config)
    if seen is None:
        name = (trained.provenance.trained_on or {}).get("dataset", trained.treebank.name)
        if name == config.treebank.name and data_digest(run) != corpus.digest:
            raise TreebenchError(
                f"{run} did not record its training sentences, and {name} has changed since, so "
                f"its {split} set may now hold them; train that run again"
            )
        return None
    # A treebank may repeat a sentence across its own splits, as the run's own score has it too.
    learnt = (seen["train"] | seen["dev"]) - seen[split]
    sentences: Sequence[Sentence] = getattr(corpus, split)
    leaked = [each for each in sentences if _fingerprint(each) in learnt]
    if trained.kind != "baseline" and sum(map(len, leaked)) > _CHANCE * sum(map(len, sentences)):
        raise TreebenchError(
            f"{len(leaked):,} of these {len(sentences):,} {split} sentences went into the training "
            f"of {run}; keep that run's splits, or train it again on these"
        )
    return seen


def write(folder: Path, fingerprints: Fingerprints) -> None:
    joined = {split: " ".join(f"{n:x}" for n in sorted(fingerprints[split])) for split in SPLITS}
    write_json(folder / SENTENCES_FILE, {"format": FORMAT, **joined})


def _read(run: Path) -> Fingerprints:
    content = read_json(run / SENTENCES_FILE, FORMAT)
    try:
        return {split: {int(each, 16) for each in content[split].split()} for split in SPLITS}
    except (AttributeError, KeyError, ValueError) as error:
        raise DamagedFile(f"{run / SENTENCES_FILE}: it is damaged ({error})") from None


def _recovered(run: Path, trained: RunConfig, config: RunConfig) -> Fingerprints | None:
    """The fingerprints of a run that has no such file, if its very data can be prepared again."""
    moved = replace(trained.treebank, root=config.treebank.root)
    for treebank in () if trained.provenance.trained_on else (trained.treebank, moved):
        with suppress(TreebenchError):
            corpus = prepare(treebank, trained.setting, trained.protocol)
            if corpus.digest == data_digest(run):
                return _of_corpus(corpus)
    return None


def _of_corpus(corpus: Corpus) -> Fingerprints:
    return {split: set(map(_fingerprint, getattr(corpus, split))) for split in SPLITS}


def _fingerprint(sentence: Sentence) -> int:
    forms: Iterable[str] = sentence.forms or sentence.words
    return zlib.crc32(b"".join(map(_content, forms)))


@lru_cache(maxsize=200_000)
def _content(form: str) -> bytes:
    return _NOT_CONTENT.sub("", form.lower()).encode()
