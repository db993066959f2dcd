"""Head tables: which child of a phrase gives the phrase its head word."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import pydantic
import yaml

from treebench.data.trees.punctuation import KEYAKI_TAGS, PENN_TAGS
from treebench.support.errors import TreebenchError
from treebench.support.files import place, read_lines, user_path

SIDES = ("left", "right")

_TABLES = Path(__file__).parent / "head_tables"


class HeadSearch(NamedTuple):
    """Go through the children from one side, for the first that has any of these labels."""

    side: str
    labels: frozenset[str]


@dataclass(frozen=True)
class HeadTable:
    default: str
    """The side on which a phrase without a rule has its head."""
    punctuation: frozenset[str] = PENN_TAGS | KEYAKI_TAGS
    coordinators: frozenset[str] = frozenset()
    rules: Mapping[str, Sequence[HeadSearch]] = field(default_factory=dict)

    def head(self, label: str, children: Sequence[str]) -> int:
        """The index of the head among the children's labels."""
        searches = self.rules.get(label, ())
        forwards = range(len(children))
        orders = {"left": forwards, "right": forwards[::-1]}
        found = (i for side, labels in searches for i in orders[side] if children[i] in labels)
        head = next(found, None)
        if head is None:
            order = orders[searches[0].side if searches else self.default]
            head = next((i for i in order if children[i] not in self.punctuation), order[0])
        if head >= 2 and children[head - 1] in self.coordinators:
            # The conjunct before the coordinator takes over.
            before = reversed(range(head - 1))
            head = next((i for i in before if children[i] not in self.punctuation), head)
        return head


def shipped_tables() -> list[str]:
    return sorted(path.stem for path in _TABLES.glob("*.yaml"))


def own_table(name: str) -> Path | None:
    """The user's file that this names, or None if it names a side or a table of treebench's."""
    if name.lower() in (*SIDES, *shipped_tables()):
        return None
    path = user_path(name, "the head table")
    if not path.is_file():
        choices = ", ".join([*shipped_tables(), *SIDES])
        raise TreebenchError(f"there is no head table {name}; give a YAML file or one of {choices}")
    return path


def load_heads(name: str) -> HeadTable:
    """A table of treebench's by its name, a side, or a YAML file by its path."""
    if name.lower() in SIDES:
        return HeadTable(name.lower())
    path = own_table(name) or _TABLES / f"{name.lower()}.yaml"
    content = _read(path)
    ruled = Counter(label for labels in content.rules for label in labels.split())
    if twice := [label for label, count in ruled.items() if count > 1]:
        raise TreebenchError(f"{path}: there are two rules for {twice[0]}")
    return HeadTable(
        content.default,
        frozenset(" ".join(content.punctuation).split()),
        frozenset(" ".join(content.coordinators).split()),
        {
            label: _searches(path, labels, lines)
            for labels, lines in content.rules.items()
            for label in labels.split()
        },
    )


_Lines = Annotated[list[str], pydantic.BeforeValidator(lambda x: [x] if isinstance(x, str) else x)]


class _TableFile(pydantic.BaseModel, extra="forbid", defer_build=True):
    default: Annotated[Literal["left", "right"], pydantic.BeforeValidator(lambda x: str(x).lower())]
    punctuation: _Lines = sorted(HeadTable.punctuation)
    coordinators: _Lines = []
    rules: Annotated[dict[str, _Lines], pydantic.BeforeValidator(lambda x: x or {})] = {}


class _Loader(yaml.BaseLoader):
    """A YAML loader that refuses repeated keys, and keeps a tag such as NO or ON as text."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping, seen = super().construct_mapping(node, deep), set()
        for key, _ in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} stands twice", key.start_mark)
            seen.add(key.value)
        return mapping


def _read(path: Path) -> _TableFile:
    try:
        content = yaml.load("\n".join(line for _, line in read_lines(path)), _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = place(path, mark.line + 1) if mark else path
        raise TreebenchError(f"{where}: bad YAML ({getattr(error, 'problem', error)})") from None
    if not isinstance(content, dict):
        raise TreebenchError(f"{path}: a head table is a mapping with `default` and `rules`")
    try:
        return _TableFile.model_validate({key.lower(): value for key, value in content.items()})
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        raise TreebenchError(f"{path}: {key}: {fault['msg']}") from None


def _searches(path: Path, label: str, lines: list[str]) -> list[HeadSearch]:
    searches = []
    for line in lines:
        how, *labels = line.split() or [""]
        side = how.lower().removesuffix("-any")
        if side not in SIDES:
            raise TreebenchError(
                f"{path}: a search for {label} starts with {how!r}, "
                "and not with left, right, left-any or right-any"
            )
        if how.lower().endswith("-any") or not labels:
            searches.append(HeadSearch(side, frozenset(labels)))
        else:
            searches += [HeadSearch(side, frozenset([each])) for each in labels]
    return searches
