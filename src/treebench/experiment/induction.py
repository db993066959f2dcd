"""From a user's texts to a finished run, for `treebench induce` and `treebench.induce`."""

import hashlib
import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from treebench.config import RunConfig, compose
from treebench.config.overrides import quote
from treebench.config.run_config import refuse_idle_options
from treebench.data.text import TextFormat, read_text
from treebench.experiment.claiming import swap
from treebench.experiment.running import run
from treebench.experiment.text_trees import check_folder
from treebench.store.config_file import read_config
from treebench.store.identity import flatten
from treebench.store.run_folder import (
    CONFIG_FILE,
    DATA_FILE,
    REPLACEMENT_FOLDER,
    locked,
    remove,
    walk,
)
from treebench.support.errors import TreebenchError
from treebench.support.files import STDIN, cache_folder, write_lines

log = logging.getLogger(__name__)

BEST_MODEL = "lean_pcfg"
SUFFIXES = (".txt", ".conllu", ".mrg")
"""The files of a folder that are read. Each may also be compressed with gzip."""

_LONGEST_USUAL_WORD = 20


def read_texts(
    paths: Iterable[Path], encoding: str = "utf-8", text_format: TextFormat = "auto"
) -> list[Sequence[str]]:
    """The tokens of each sentence of these files and folders, in order."""
    sentences = []
    files = dict.fromkeys(file for path in paths for file in _files(path))
    for path in files:
        found = [words for _, words, _ in read_text(path, encoding, text_format) if words]
        if not found:
            log.warning("%s holds no sentence", path)
        sentences += found
    return sentences


def _files(path: Path) -> Iterator[Path]:
    if path == STDIN or not path.is_dir():
        yield path
        return

    def fail(error: OSError) -> None:
        raise error

    # A run's folder may lie among the texts, and its trees would be read as one more text.
    folders = list(walk(path, fail))
    runs = {folder for folder, names in folders if {CONFIG_FILE, DATA_FILE} <= names}
    files = [
        folder / name
        for folder, names in folders
        for name in sorted(names)
        if not name.startswith(".") and runs.isdisjoint([folder, *folder.parents])
    ]
    texts = [file for file in files if _is_text(file)]
    if not texts:
        raise TreebenchError(f"{path}: no {' or '.join(SUFFIXES)} file is here; name the files")
    if others := [file.name for file in files if not _is_text(file)]:
        message = "%s: %d files were not read, such as %s, as their names end in none of %s"
        log.warning(message, path, len(others), others[0], ", ".join(SUFFIXES))
    yield from texts


def _is_text(file: Path) -> bool:
    return file.name.lower().removesuffix(".gz").endswith(SUFFIXES)


def name_of(path: Path) -> str:
    """What a text is called: `book` for `book.txt.gz`."""
    if path == STDIN:
        return "text"
    return path.resolve().name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem


def induce(
    sentences: Sequence[Sequence[str]],
    name: str,
    out: Path | None,
    overrides: Sequence[str] = (),
) -> RunConfig:
    """Train on the sentences and parse them all. `overrides` are those of `treebench run`."""
    lines = [" ".join("_".join(word.split()) for word in words) for words in sentences]
    digest = hashlib.sha256("\n".join(lines).encode(errors="replace")).hexdigest()
    text = cache_folder() / "texts" / f"{digest[:20]}.txt"
    config = compose(
        [
            f"model={BEST_MODEL}",
            *(f"dataset.text={quote(str(text))}", "dataset.text_format=tokenised"),
            f"dataset.name={quote(name if out else f'{name}_{digest[:8]}')}",
            "dataset.layout=text",
            "dataset.dev_share=0.02",  # Few are needed, and the rest is better trained on.
            *([f"out={quote(str(out))}"] if out else []),
            *overrides,
        ]
    )
    refuse_idle_options([config])
    _check_sentences(sentences, config.setting.max_length)
    change = _change(config)
    if change and not config.general.force:
        raise TreebenchError(
            f"{config.folder} holds a result for {change}; replace it with --force, or choose "
            "another folder with --out (in Python, force=True or out=)"
        )
    write_lines(text, lines)
    if change:
        _replace(config)
    else:
        run(config)
    return config


def _change(config: RunConfig) -> str | None:
    """What differs from an earlier call into the same folder. `run` refuses any other owner."""
    folder = config.folder
    if not (folder / DATA_FILE).exists() or not (folder / CONFIG_FILE).exists():
        return None
    stored = read_config(folder)
    if flatten(stored).get("dataset.layout") != "text":
        return None
    if keys := config.differences(stored):
        return f"another {keys[0]}"
    # The copy in the cache is named after its content.
    is_same = Path(stored["dataset"]["text"]).name == Path(config.treebank.text or "").name
    return None if is_same else "another text"


def _replace(config: RunConfig) -> None:
    """Train in a hidden folder, so that the old result stays until the new one is whole."""
    staged = config.moved_to(config.folder / REPLACEMENT_FOLDER)
    with locked(config.folder):
        check_folder(config, config.corpus())
        remove(staged.folder)
        run(staged)
        swap(config, staged.folder)


def _check_sentences(sentences: Sequence[Sequence[str]], longest: int) -> None:
    """Say so if the text has not fallen into words and sentences that can be trained on."""
    if len(sentences) < 2:
        raise TreebenchError("the text has fewer than two sentences, and training needs many")
    words = [word for each in sentences for word in each]
    if sum(map(len, words)) > _LONGEST_USUAL_WORD * len(words):
        raise TreebenchError(
            f"the text has no spaces between its words, as in {max(words, key=len)[:40]!r}, and "
            "there is no dictionary for its script; put them in with a segmenter for the language"
        )
    too_long = sum(len(each) > longest for each in sentences)
    if len(sentences) - too_long < 2:
        raise TreebenchError(
            f"nearly every sentence has over {longest} tokens, so the text seems to have no full "
            "stops; put each sentence on a line of its own"
        )
    if 2 * too_long > len(sentences):
        message = "%d of the %d sentences have over %d tokens: they are parsed, but not trained on"
        log.warning(message, too_long, len(sentences), longest)
