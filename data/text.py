"""A user's text as sentences of tokens, from any of the forms in which people keep it."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import regex

from treebench.data.segmentation import UNSPACED, paragraphs, split_sentences, tokenise
from treebench.data.trees.brackets import UNTAGGED, Syntax, scan
from treebench.data.trees.punctuation import looks_like_punctuation
from treebench.data.trees.tree import NO_LABEL, TRACE_TAG
from treebench.support.errors import TreebenchError
from treebench.support.files import STDIN, place, read_lines

log = logging.getLogger(__name__)

TextFormat = Literal["auto", "running", "lines", "tokenised", "tagged", "conllu", "trees"]
TEXT_FORMATS: tuple[TextFormat, ...] = get_args(TextFormat)
_DESCRIPTIONS = {
    "running": "running text, and split into sentences and tokens",
    "tagged": "tokens written word/TAG",
    "conllu": "CoNLL-U",
    "trees": "bracketed trees, of which the words are taken",
}

Lines = Iterable[tuple[int, str]]

_SAMPLE_LINES = 1000
_SAMPLE_CHARACTERS = 2000
"""A longer line is sampled by its end, where a full stop is surest to be."""
# ASCII, because a no-break or ideographic space may be part of a token.
_TOKEN = re.compile(r"\S+", re.ASCII)
_TAGGED = re.compile(r".+/[^\s/a-z]+")
_CONLL_ROW = re.compile(r"\d+([-.]\d+)?(\t[^\t]*){7,}")
# A token that a tokeniser would have cut: it has a mark attached, or is a clause without spaces.
_UNCUT = regex.compile(
    r"[\p{L}\p{M}]{2}(?!\.)[\p{Terminal_Punctuation})\"”»]\p{P}*$|^[(\"“«¿¡]\p{L}{2}"
    rf"|\w[。、，！？]|(?:(?!\p{{Katakana}}){UNSPACED}){{12}}"
)
_WITH_FULL_STOP = regex.compile(r"[\p{L}\p{M}'’-]{2,}\.\p{P}*")
_NOT_WORDS = frozenset({TRACE_TAG, "ID", "CODE", "META"})
_NULL_WORD = re.compile(r"\*(\w+\*)?(-\d+)?")

_OTHER_FORMATS = {
    re.compile(r"<(\?xml|!doctype|html|tei|corpus)\b", re.IGNORECASE): "XML or HTML",
    re.compile(r'(\[\s*)?\{\s*"|\[\s*\[?\s*"[^"]*"\s*[],]'): "JSON",
    re.compile(r"\{\\rtf"): "RTF",
    re.compile(r"#(BOS|BOT|FORMAT)\s"): "the Negra export format",
    re.compile(r"-DOCSTART-|#begin document "): "the columns of a CoNLL shared task",
    re.compile(r"WEBVTT|1\s+\d\d:\d\d:\d\d,\d+ -->"): "a file of subtitles",
}
_BINARY_FORMATS = {
    b"%PDF-": "a PDF",
    b"PK\x03\x04": "a Word, OpenDocument, EPUB or zip file",
    b"\xd0\xcf\x11\xe0": "a Word file",
}


class TextSentence(NamedTuple):
    line: int
    """The line on which the sentence, or its paragraph, begins."""
    words: Sequence[str]
    """The tokens. A blank line of a file that has one sentence a line has none."""
    tags: Sequence[str]
    """The tags, which are all `X` unless tags were asked for."""


def read_text(
    path: Path, encoding: str = "utf-8", text_format: TextFormat = "auto", *, tagged: bool = False
) -> Iterator[TextSentence]:
    """The sentences of a file. With `tagged`, the file must give each word a tag."""
    if path != STDIN and path.is_file():
        with path.open("rb") as file:
            start = file.read(8)
        for magic, name in _BINARY_FORMATS.items():
            if start.startswith(magic):
                raise TreebenchError(f"{path}: this is {name}; save it as plain text in UTF-8")
    return sentences_in(read_lines(path, encoding), path, text_format, tagged=tagged)


def split_text(text: str, text_format: TextFormat = "auto") -> list[Sequence[str]]:
    """The tokens of each sentence of a string.

    >>> split_text("Otters swim. Do herons?")
    [['Otters', 'swim', '.'], ['Do', 'herons', '?']]
    """
    lines = enumerate(re.split(r"\r\n?|\n", text.removeprefix("\ufeff")), 1)
    return [words for _, words, _ in sentences_in(lines, Path("text"), text_format) if words]


def sentences_in(
    lines: Lines, path: Path, text_format: TextFormat = "auto", *, tagged: bool = False
) -> Iterator[TextSentence]:
    """The sentences in numbered lines. `path` names their source in messages."""
    lines = iter(lines)
    head = list(islice(lines, _SAMPLE_LINES))
    sample = [line[-_SAMPLE_CHARACTERS:] for _, line in head]
    if text_format == "auto":
        _refuse_other_formats("\n".join(line[:200] for _, line in head[:20]).lstrip(), path)
        text_format = _detect(sample, path)
        if text_format in _DESCRIPTIONS and not tagged:
            name = "standard input" if path == STDIN else path
            log.info("%s: read as %s", name, _DESCRIPTIONS[text_format])
    lines = chain(head, lines)
    if text_format == "conllu":
        found = _conllu(lines, path)
    elif text_format == "trees":
        found = _trees(lines, path)
    elif tagged or text_format == "tagged":
        found = (_tagged(number, line, path) for number, line in lines)
    elif text_format == "tokenised":
        found = (TextSentence(number, _tokens(number, line, path), ()) for number, line in lines)
    elif text_format == "lines":
        found = (TextSentence(number, _all_tokens(line), ()) for number, line in lines)
    else:
        found = _running(lines, sample)
    for line, words, tags in found:
        if tagged and UNTAGGED in tags:
            word = words[tags.index(UNTAGGED)]
            raise TreebenchError(f"{place(path, line)}: {word[:40]!r} has no tag, and needs one")
        yield TextSentence(line, words, tags if tagged else [NO_LABEL] * len(words))


def _refuse_other_formats(start: str, path: Path) -> None:
    for sign, name in _OTHER_FORMATS.items():
        if sign.match(start):
            raise TreebenchError(
                f"{place(path, 1)}: this is {name}, which treebench does not read; "
                "save its sentences as plain text"
            )


def _detect(sample: Sequence[str], path: Path) -> TextFormat:
    """The format of a file that begins with these lines. Without a sign, it is `tokenised`."""
    content = [line for line in sample if line.strip() and not line.startswith("#")]
    if 2 * sum(bool(_CONLL_ROW.fullmatch(line)) for line in content) > len(content):
        return "conllu"
    rows = [tokens for line in sample if (tokens := _TOKEN.findall(line))]
    tokens = list(chain.from_iterable(rows))
    openings = sum(token.startswith("(") and len(token) > 1 for token in tokens)
    if 4 * openings > len(tokens) and any(line.rstrip().endswith("))") for line in content):
        return "trees"
    if sum(bool(_TAGGED.fullmatch(token)) for token in tokens) > max(1, 0.9 * len(tokens)):
        return "tagged"
    # Blank lines part the sentences of such a file, and a tab parts each token from its tag.
    is_column = [len(line.split()) == line.count("\t") + 1 > 1 for line in content]
    if len(content) > 20 and all(is_column) and len(rows) < len(sample) * 0.99:
        raise TreebenchError(
            f"{place(path, 1)}: this has a token a line, in columns that are not CoNLL-U's; "
            "write each sentence on one line"
        )
    return "running" if _is_running(rows, tokens) else "tokenised"


def _is_running(rows: Sequence[Sequence[str]], tokens: Sequence[str]) -> bool:
    """Whether marks mostly cling to words, or lines are mostly whole paragraphs."""
    uncut = [
        sum(_is_uncut(token, is_last=position == len(row)) for position, token in enumerate(row, 1))
        for row in rows
    ]
    free_marks = sum(map(looks_like_punctuation, tokens))
    if 4 * sum(map(bool, uncut)) >= len(rows) and 2 * sum(uncut) > free_marks:
        return True
    return 2 * sum(len(row) for row in rows if len(row) > 60 and row.count(".") > 2) > len(tokens)


def _is_uncut(token: str, *, is_last: bool) -> bool:
    """Whether a tokeniser would have cut the token. Within a line, `Inc.` stays whole."""
    if _WITH_FULL_STOP.fullmatch(token):
        return is_last or (len(token) > 4 and not token[0].isupper())
    return bool(_UNCUT.search(token))


def _running(lines: Lines, sample: Sequence[str]) -> Iterator[TextSentence]:
    for number, paragraph in paragraphs(lines, sample):
        for sentence in split_sentences(paragraph):
            if words := tokenise(sentence):
                yield TextSentence(number, words, ())


def _all_tokens(line: str) -> list[str]:
    return [token for sentence in split_sentences(line) for token in tokenise(sentence)]


def _tokens(number: int, line: str, path: Path) -> list[str]:
    # A printable line has no white space but the plain space, so the faster call will do.
    tokens = line.split() if line.isprintable() or line.isspace() else _TOKEN.findall(line)
    if len(tokens) == 1 and len(line.split()) > 1:
        message = "%s: read as one token, as only plain spaces and tabs separate tokens"
        log.warning(message, place(path, number))
    return tokens


def _tagged(number: int, line: str, path: Path) -> TextSentence:
    words, tags = [], []
    for token in _tokens(number, line, path):
        word, _, tag = token.rpartition("/")
        if not word or not tag:
            raise TreebenchError(
                f"{place(path, number)}: {token[:40]!r} has no tag; write each token as word/TAG, "
                "as in dog/NN"
            )
        words.append(word)
        tags.append(tag)
    return TextSentence(number, words, tags)


def _conllu(lines: Lines, path: Path) -> Iterator[TextSentence]:
    """The syntactic words, without ranges such as `1-2` and empty nodes. XPOS goes before UPOS."""
    rows = ((number, line.strip()) for number, line in lines if not line.lstrip().startswith("#"))
    sentence = TextSentence(0, words := list[str](), tags := list[str]())
    for number, line in rows:
        if line and not _CONLL_ROW.fullmatch(line):
            raise TreebenchError(f"{place(path, number)}: a row of CoNLL-U has ten tabbed columns")
        index, form, _, universal, specific = line.split("\t")[:5] if line else [""] * 5
        # The word numbered 1 begins a sentence, even where the blank line has been lost.
        if index == "1":
            if words:
                yield sentence
            sentence = TextSentence(number, words := [], tags := [])
        if index.isdigit():
            words.append("_".join(form.split()) or "_")
            tags.append(next((tag for tag in (specific, universal) if tag != "_"), UNTAGGED))
    if words:
        yield sentence


def _has_labels(trees: str) -> bool:
    """Whether the first thing in a bracket is a label, and not a word as in `((a b) c)`."""
    if re.search(r"\S[ \t]+\(\s*\(|\(\s*\(\s*\(", trees):  # Only an outer bracket may lack one.
        return False
    firsts = re.findall(r"\(\s*([^\s()]+)", trees)
    in_capitals = sum(first.isascii() and not first.islower() for first in firsts)
    return 2 * in_capitals > len(firsts) or 20 * len(set(firsts)) < len(firsts)


def _trees(lines: Lines, path: Path) -> Iterator[TextSentence]:
    """The leaves of trees, without null elements and metadata."""
    lines = iter(lines)
    head = list(islice(lines, _SAMPLE_LINES))
    labels = _has_labels("\n".join(line for _, line in head))
    syntax = Syntax(labels, bare_words=True, may_be_empty=_NOT_WORDS)
    for number, tree in scan(chain(head, lines), path, syntax):
        kept = [
            tag not in _NOT_WORDS and not _NULL_WORD.fullmatch(word)
            for word, tag in zip(tree.words, tree.tags, strict=True)
        ]
        for start, end, label in tree.brackets:
            if label in _NOT_WORDS:
                kept[start:end] = [False] * (end - start)
        tree = tree.keeping(kept)
        yield TextSentence(number, tree.words, tree.tags)
