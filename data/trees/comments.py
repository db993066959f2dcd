"""What people and spreadsheets put around trees: comments, a header, identifiers, quotes."""

import logging
import re
from pathlib import Path

from treebench.support.errors import TreebenchError
from treebench.support.files import place

log = logging.getLogger(__name__)

MAX_HEADER_LINES = 100

_COMMENT = re.compile(r"\"?\s*+(#|%|;|//|\*x\*|<[^()]*>$|[\s,;\"]*+$)")
_LEADING_CELLS = re.compile(r"([^()]*\t|[^\s()]*[,;]|\d++[.:]?) *+(?=\"?\()")
_LONE_WORD = re.compile(r"\s*+([^\s()]++)\s*+", re.ASCII)
_REMARK = re.compile(r"#|%|;|//|,[,;]*$")
_LIKE_A_TREE = re.compile(r"\([^()]*+\(|\)[^()]*+\)")
_STANZA_TREE = re.compile(r"#\s*+constituency\s*+=\s*+(?=\()")
_CONLL_TOKEN = re.compile(r"\d++([-.]\d++)?(\t[^\t]++){9}$")
_CONVERT = "convert it to brackets first"
_TREETOOLS = (
    f"{_CONVERT}, for example with treetools (https://github.com/wmaier/treetools), whose README "
    "shows how to remove crossing branches"
)
_OTHER_FORMATS = {
    re.compile(r"#(BOS|BOT|FORMAT)\s"): f"the Negra export format; {_TREETOOLS}",
    re.compile(r"<(\?xml|corpus|alpino_ds)\b"): f"XML, such as TIGER's or Alpino's; {_TREETOOLS}",
    re.compile(r"#\S++ \w++\(\w++:[^\s()]"): f"the Sinica Treebank's format; {_CONVERT}",
    re.compile(r"#begin document "): f"the CoNLL-2012 format; {_CONVERT}",
    _CONLL_TOKEN: "CoNLL, which has no constituency trees unless on '# constituency =' lines",
}


class Margin:
    """Looks at each line of a file that does not continue a tree."""

    def __init__(self, path: Path, *, quiet: bool = False) -> None:
        self.path = path
        self.quiet = quiet
        self.seen_tree = False
        self._comment_line = 0  # Where a /* is open.
        self._header: list[tuple[int, str]] = []
        self._other_format: TreebenchError | None = None
        self._is_conllu = False

    def lone_word(self, line: str, *, marks: bool) -> str:
        """The line's only word, if it has no more. With `marks`, a `#` or `,` counts as one."""
        match = None if self._comment_line else _LONE_WORD.fullmatch(line)
        word = match[1] if match else ""
        if word.startswith("/*") or (_COMMENT.match(word) and not (marks and len(word) == 1)):
            return ""
        self._end_header()
        return word

    def is_remark(self, token: str) -> bool:
        """Whether a token after a tree starts a comment, or stands for empty cells."""
        return bool(_REMARK.match(token))

    def tree_text(self, number: int, line: str) -> str:
        """The line from where its tree starts. Empty if it has none."""
        if self.seen_tree and line[:1] == "(" and not self._comment_line:
            return line
        text = self._after_block_comments(number, line.lstrip())
        if stanza := _STANZA_TREE.match(text):
            text, self._is_conllu = text[stanza.end() :], True
        elif self._is_conllu and _CONLL_TOKEN.match(text):
            return ""
        if not (self.seen_tree or self._other_format):
            self._note_format(number, text)
        if _COMMENT.match(text.rstrip()):
            return ""
        if cells := _LEADING_CELLS.match(text):
            text = text[cells.end() :]
        if text.startswith('"(') and (end := text.rfind(')"')) > 0:
            text = text[1 : end + 1].replace('""', '"') + text[end + 2 :]
        if text.startswith("("):
            self._end_header()
            return text
        if self.seen_tree or _LIKE_A_TREE.search(text) or text.count("(") != text.count(")"):
            raise self._not_a_tree(number, text)
        self._header.append((number, text))
        if len(self._header) > MAX_HEADER_LINES:
            raise self._not_a_tree(*self._header[0])
        return ""

    def finish(self) -> None:
        """Call at the end of the file."""
        if self._comment_line:
            raise TreebenchError(f"{place(self.path, self._comment_line)}: this /* has no */")
        if not self.seen_tree:
            empty = TreebenchError(f"{place(self.path, 1)}: the file holds no tree")
            raise self._other_format or empty

    def _note_format(self, number: int, text: str) -> None:
        """Remember a sign of a format that we do not read, in case no tree follows."""
        for sign, name in _OTHER_FORMATS.items():
            if sign.match(text):
                self._other_format = TreebenchError(f"{place(self.path, number)}: this is {name}")

    def _after_block_comments(self, number: int, text: str) -> str:
        while self._comment_line or text.startswith("/*"):
            _, closed, rest = text.partition("*/")
            self._comment_line = 0 if closed else self._comment_line or number
            text = rest.lstrip()
            if not closed:
                break
        return text

    def _end_header(self) -> None:
        if self._header and not self.seen_tree and not self.quiet:
            number, text = self._header[0]
            more = f" and {len(self._header) - 1} more" if self._header[1:] else ""
            log.info("%s: skipped as a header: %r%s", place(self.path, number), text[:40], more)
        self.seen_tree = True

    def _not_a_tree(self, number: int, text: str) -> TreebenchError:
        if self._other_format and not self.seen_tree:
            return self._other_format
        cause = "is neither a tree nor a comment"
        if text.count(")") > text.count("("):
            cause += "; its brackets are unbalanced"
        return TreebenchError(f"{place(self.path, number)}: {text[:40]!r} {cause}")
