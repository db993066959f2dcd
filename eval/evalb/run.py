"""Going through two files as EVALB does."""

from collections.abc import Callable, Generator, Iterator
from itertools import chain, islice
from pathlib import Path

from treebench.eval.evalb import debug, lines, output
from treebench.eval.evalb.lines import Line
from treebench.eval.evalb.matching import Matching, match, misread_quotes, restore
from treebench.eval.evalb.output import ERROR, SKIPPED, VALID, Result
from treebench.eval.evalb.parameters import Parameters
from treebench.support.errors import TreebenchError


class Evalb:
    """One evaluation. Error sentences go to `complain`, in EVALB's words."""

    def __init__(self, parameters: Parameters, complain: Callable[[str], None]) -> None:
        self.parameters = parameters
        self.complain = complain
        self._is_traced = parameters.debug > 1
        self._number = 1
        self._errors = 0

    def run(self, gold_path: Path, test_path: Path, encoding: str = "utf-8") -> Iterator[str]:
        """The lines of EVALB's standard output."""
        gold_lines, test_lines = (
            _opened(lines.read(path, encoding, self.parameters)) for path in (gold_path, test_path)
        )
        yield from output.HEAD
        results = []
        for gold in gold_lines:
            yield from self._take(gold)
            if not (test := next(test_lines, None)):
                self._error("Number of lines unmatch (too many lines in gold file)", gold)
                break
            yield from self._take(test)
            result, matching = yield from self._score(gold, test)
            results.append(result)
            yield output.row(self._number, result)
            if self.parameters.debug > 0:
                yield from debug.tables(gold, test, matching)
            self._number += 1
        if test := next(test_lines, None):
            self._error("Number of lines unmatch (too many lines in test file)", test)
        yield from output.summary(results, self.parameters.cutoff_len)

    def _take(self, line: Line) -> Iterator[str]:
        yield from debug.openings(line)
        if line.imbalance:
            cause = f"Bracketing is unbalanced (too many {line.imbalance} bracket) in {line.place}"
            self._error(cause, line)

    def _score(
        self, gold: Line, test: Line
    ) -> Generator[str, None, tuple[Result, Matching | None]]:
        if self._is_traced:
            yield ""
        if not test.words:
            return Result(gold.length, SKIPPED), None
        if len(gold.words) != len(test.words):
            yield from self._restore_quotes(gold, test)
        if difference := self._difference(gold.words, test.words):
            self._error(difference, test)
            return Result(gold.length, ERROR), None
        matching = match(gold, test, self.parameters)
        if self._is_traced:
            yield from debug.search(gold, test, matching)
            yield from debug.crossings(gold, matching)
        result = Result(
            gold.length,
            ERROR if gold.imbalance or test.imbalance else VALID,
            matched=len(matching.partners),
            gold=len(matching.gold),
            test=len(matching.test),
            crossing=len(matching.crossing),
            words=len(gold.words),
            right_tags=sum(matching.right_tags),
        )
        return result, matching

    def _restore_quotes(self, gold: Line, test: Line) -> Iterator[str]:
        if self._is_traced:
            yield from debug.quotes(gold, test)
        for line, index in misread_quotes(gold, test, self.parameters.delete_label):
            if self._is_traced:
                yield from debug.restoring(line, index)
            restore(line, index)

    def _difference(self, gold: list[str], test: list[str]) -> str | None:
        if len(gold) != len(test):
            return f"Length unmatch ({len(gold)}|{len(test)})"
        if gold != test:
            for wanted, found in zip(gold, test, strict=True):
                if not self.parameters.same_word(wanted, found):
                    return f"Words unmatch ({wanted}|{found})"
        return None

    def _error(self, message: str, line: Line) -> None:
        self.complain(f"{self._number} : {message}")
        self._errors += 1
        # EVALB allows one error more than it is told to.
        if self._errors > self.parameters.max_error + 1:
            advice = "each tree must be on one line" if line.imbalance else "-e allows more"
            raise TreebenchError(f"{line.place}: stopped after {self._errors} errors; {advice}")


def _opened(file: Iterator[Line]) -> Iterator[Line]:
    """Read the first line now, so that a missing or empty file is refused before any output."""
    return chain(list(islice(file, 1)), file)
