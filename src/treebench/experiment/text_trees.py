"""The result of a run on text without a treebank: each sentence's tree, and a page to browse."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from treebench.config import RunConfig
from treebench.data.prepare.corpus import Corpus
from treebench.data.text import read_text
from treebench.data.trees.punctuation import looks_like_punctuation
from treebench.data.trees.tree import NO_LABEL, Bracket, Tree
from treebench.eval.figures.stamp import check_replaceable, write_stamped
from treebench.eval.report.packing import Confidence
from treebench.experiment.inspection import Inspection, Unsupported
from treebench.experiment.trained import Tokens, TrainedParser
from treebench.store.record import RunRecord, read_record
from treebench.store.run_folder import TEXT_PAGE_FILE, TEXT_TREES_FILE, locked
from treebench.support.console import track
from treebench.support.errors import TreebenchError
from treebench.support.files import write_lines

log = logging.getLogger(__name__)

ENOUGH_SENTENCES = 1000
"""A smaller text is called too little. docs/text.md gives the scores that small texts reach."""
MOST_ON_PAGE = 50_000
_SENTENCES_AT_ONCE = 500
_LONGEST_PIECE = 150
"""A sentence of more tokens is parsed in pieces, since parsing takes cubic time."""


def check_folder(config: RunConfig, corpus: Corpus) -> None:
    """Refuse a folder whose trees or page are the user's. Our stamp on the page stands for both."""
    folder = config.folder
    if corpus.has_gold:
        return
    check_replaceable(folder / TEXT_PAGE_FILE)
    if (folder / TEXT_TREES_FILE).exists() and not (folder / TEXT_PAGE_FILE).exists():
        raise TreebenchError(
            f"{folder / TEXT_TREES_FILE} has no {TEXT_PAGE_FILE} beside it, so it may be your own "
            "file; move or delete it"
        )


def discard(config: RunConfig, corpus: Corpus) -> None:
    """Delete the trees of a model that is being replaced. `check_folder` has found them ours."""
    if not corpus.has_gold:
        (config.folder / TEXT_TREES_FILE).unlink(missing_ok=True)


def write(config: RunConfig) -> None:
    """Parse the whole text with the finished run's model, unless an earlier call has done so."""
    if config.parser_class and not (config.folder / TEXT_TREES_FILE).exists():
        with locked(config.folder):
            _write(config)


def _write(config: RunConfig) -> None:
    folder, general, treebank = config.folder, config.general, config.treebank
    assert treebank.text, "a run without gold trees is a run on text"
    check_replaceable(folder / TEXT_PAGE_FILE)
    trained = TrainedParser(
        folder, trust=config.target, device=general.device, threads=general.threads
    )
    tagged = treebank.text_tags
    text = read_text(Path(treebank.text), treebank.encoding, treebank.text_format, tagged=tagged)
    sentences = [(words, tags if tagged else None) for _, words, tags in text if words]
    trees: list[Tree] = []
    confidence: list[Confidence] = []
    for start in track(range(0, len(sentences), _SENTENCES_AT_ONCE), "parsing the text"):
        batch = sentences[start : start + _SENTENCES_AT_ONCE]
        found, percents = _parse(trained, batch, with_confidence=start < MOST_ON_PAGE)
        trees += found
        confidence += percents
    about = describe([tree.words for tree in trees], read_record(folder))
    if len(trees) > MOST_ON_PAGE:
        about.append(f"This page has the first {MOST_ON_PAGE:,}, and {TEXT_TREES_FILE} has all.")
    from treebench.eval.report.text_page import render_text  # Other runs are spared Jinja's import.

    page = render_text(treebank.name, about, trees[:MOST_ON_PAGE], confidence)
    write_stamped(folder / TEXT_PAGE_FILE, page.encode(errors="replace"))
    write_lines(folder / TEXT_TREES_FILE, trees)


def describe(sentences: Sequence[Sequence[str]], record: RunRecord) -> list[str]:
    """What the user should know of the text and of what was learnt from it, in sentences."""
    words = [word.lower() for each in sentences for word in each]
    words = [word for word in words if not looks_like_punctuation(word)]
    lines = [
        f"{len(sentences):,} sentences and {len(words):,} words, {len(set(words)):,} of them "
        f"different. Parsed by {record.title}."
    ]
    if direction := record.training.notes.get("direction"):
        notes = record.training.notes
        doubt = not notes.get("direction_given") and notes.get("direction_evidence", {}).get(
            "doubt"
        )
        lines.append(f"The language was taken to branch to the {direction}.")
        if doubt:
            lines.append(
                f"The evidence for that is weak, as {doubt}. If it is wrong, give --direction or "
                "model.direction."
            )
    if len(sentences) < ENOUGH_SENTENCES:
        lines.append(
            f"This is too little text to learn much from: give {ENOUGH_SENTENCES:,} sentences or "
            "more."
        )
    return lines


def _parse(
    trained: TrainedParser, sentences: Sequence[Tokens], *, with_confidence: bool
) -> tuple[list[Tree], list[Confidence]]:
    """The trees, and if it is asked for and the model has it, the confidence in each bracket."""
    limit = min(_LONGEST_PIECE, trained.parser.token_limit)
    cuts = [_cuts(len(words), limit) for words, _ in sentences]
    pieces = [
        (words[start:end], tags and tags[start:end])
        for (words, tags), bounds in zip(sentences, cuts, strict=True)
        for start, end in pairwise(bounds)
    ]
    parsed = iter(trained.parse(pieces))
    found = []
    with suppress(Unsupported):
        found = Inspection(trained, pieces).span_marginals() if with_confidence else []
    marginals = iter(found)
    trees: list[Tree] = []
    confidence: list[Confidence] = []
    for bounds in cuts:
        words: list[str] = []
        tags: list[str] = []
        brackets: list[Bracket] = []
        percents: list[int | None] = []
        if len(bounds) > 2:
            brackets.append((0, bounds[-1], NO_LABEL))
            percents.append(None)
        for offset in bounds[:-1]:
            piece, probabilities = next(parsed), next(marginals, {})
            words += piece.words
            tags += piece.tags
            for start, end, label in piece.brackets:
                brackets.append((offset + start, offset + end, label))
                # The bracket over the whole is certain, and so says nothing.
                probability = probabilities.get((start, end)) if end - start < len(piece) else None
                percents.append(None if probability is None else round(100 * probability))
        trees.append(Tree(tuple(words), tuple(tags), tuple(brackets)))
        confidence.append(percents)
    return trees, confidence if found else []


def _cuts(length: int, limit: int) -> list[int]:
    """The bounds of the fewest pieces of equal length that keep within `limit`."""
    pieces = -(-length // limit)
    return [length * piece // pieces for piece in range(pieces + 1)]
