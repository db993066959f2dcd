"""From a treebank's tree to the one that Collins's models generate, and back."""

import re
from dataclasses import dataclass, field
from itertools import accumulate

from treebench.data.trees.heads import HeadTable
from treebench.data.trees.transforms import Node, linked
from treebench.data.trees.tree import TRACE_TAG, Bracket, Tree, base_label
from treebench.parsers.supervised.counts import tag_symbol

# These labels have a bracket in them, so that they can be no treebank's.
BASE_NP = "NP)base"
NO_SUBJECT = "S)subjectless"
TRACE = "NP)trace"

_COMPLEMENTS = {"S": {"NP", "SBAR", "S"}, "VP": {"NP", "SBAR", "S", "VP"}, "SBAR": {"S"}}
_ADJUNCT_TAGS = {"ADV", "VOC", "BNF", "DIR", "EXT", "LOC", "MNR", "TMP", "CLR", "PRP"}
_WH_NP = re.compile(r"WHNP\b.*-(\d+)")


@dataclass(slots=True)
class Phrase:
    """A phrase, a tag, or a `TRACE`, which covers no word."""

    label: str
    start: int
    end: int
    head_word: int
    children: list["Phrase"] = field(default_factory=list)
    head_child: int = 0
    is_complement: bool = False
    has_gap: bool = False

    def phrases(self) -> list["Phrase"]:
        """The phrases that have children, top down."""
        found, waiting = [], [self]
        while waiting:
            if (phrase := waiting.pop()).children:
                found.append(phrase)
                waiting += reversed(phrase.children)
        return found

    def brackets(self) -> list[Bracket]:
        """The phrase's brackets, with the treebank's labels."""
        return [
            (phrase.start, phrase.end, treebank_label(phrase.label))
            for phrase in self.phrases()
            if phrase.label != "NP" or [child.label for child in phrase.children] != [BASE_NP]
        ]


def treebank_label(label: str) -> str:
    return label.partition(")")[0]


def prepared(tree: Tree, heads: HeadTable, version: int) -> Phrase:
    """The tree with heads and base NPs; in version 2 with complements too, and in 3 with gaps."""
    root = linked(tree)
    before = list(accumulate((tag != TRACE_TAG for tag in tree.tags), initial=0))
    traces, gapped = _gaps(root, tree, before, heads) if version == 3 else (set(), set())
    made: dict[Node, Phrase] = {}
    for node in root.bottom_up():
        start, end = before[node.start], before[node.end]
        if node in traces:
            made[node] = Phrase(TRACE, start, end, -1, is_complement=True, has_gap=True)
        elif start < end and not node.children:
            made[node] = Phrase(tag_symbol(base_label(node.label)), start, end, start)
        elif start < end:
            made[node] = _phrase(node, made, heads, version)
            made[node].has_gap = node in gapped
    return _under_np(made[root])


def _head(node: Node, overt: list[Node], heads: HeadTable) -> Node:
    return overt[heads.head(base_label(node.label), [base_label(child.label) for child in overt])]


def _phrase(node: Node, made: dict[Node, Phrase], heads: HeadTable, version: int) -> Phrase:
    label = base_label(node.label)
    kept = [child for child in node.children if child in made]
    overt = [child for child in kept if made[child].label != TRACE]
    head = _head(node, overt, heads)
    later = [c for c in overt[overt.index(head) + 1 :] if c.label not in heads.punctuation]
    is_coordinated = any(child.label in heads.coordinators for child in later[:-1])
    if version > 1:
        for child in overt:
            is_conjunct = is_coordinated and made[child].label == made[head].label
            is_object = label == "PP" and [child] == later[:1]
            if child is not head and not is_conjunct:
                made[child].is_complement = is_object or _is_complement(child, label)

    children = [made[child] for child in kept]
    if label == "NP" and not any(map(_is_full_np, children)):
        label = BASE_NP
    elif label == "S" and any("-SBJ" in c.label and c not in made for c in node.children):
        label = NO_SUBJECT
    if label != BASE_NP:
        keeps_bare = made[head] if label == "NP" and not is_coordinated else None
        children = [child if child is keeps_bare else _under_np(child) for child in children]
    start, end = children[0].start, children[-1].end
    return Phrase(label, start, end, made[head].head_word, children, kept.index(head))


def _is_complement(node: Node, parent: str) -> bool:
    is_candidate = base_label(node.label) in _COMPLEMENTS.get(parent, ())
    return is_candidate and _ADJUNCT_TAGS.isdisjoint(re.split("[-=]", node.label))


def _is_full_np(phrase: Phrase) -> bool:
    """A possessive NP does not stop its parent from being a base NP."""
    is_np = phrase.label in ("NP", BASE_NP)
    return is_np and phrase.children[-1].label != tag_symbol("POS")


def _under_np(phrase: Phrase) -> Phrase:
    """A base NP always has an NP above it, so that modifying one costs no further level."""
    if phrase.label != BASE_NP:
        return phrase
    above = Phrase("NP", phrase.start, phrase.end, phrase.head_word, [phrase])
    above.is_complement, above.has_gap = phrase.is_complement, phrase.has_gap
    phrase.is_complement = False
    return above


def _gaps(
    root: Node, tree: Tree, before: list[int], heads: HeadTable
) -> tuple[set[Node], set[Node]]:
    """The NPs that are traces of a WHNP, and the phrases on the way from its SBAR down to them."""

    def overt(node: Node) -> list[Node]:
        return [child for child in node.children if before[child.start] < before[child.end]]

    traces: set[Node] = set()
    gapped: set[Node] = set()
    for clause in root.top_down():
        if base_label(clause.label) != "SBAR" or not overt(clause):
            continue
        index = _WH_NP.fullmatch(_head(clause, overt(clause), heads).label)
        positions = range(clause.start, clause.end) if index else ()
        at = next((n for n in positions if index and tree.words[n] == f"*T*-{index[1]}"), None)
        if at is None:
            continue
        path = [clause]
        while overt(path[-1]):
            path.append(next(c for c in path[-1].children if c.start <= at < c.end))
        trace, between = path[-1], path[1:-1]
        is_argument = base_label(trace.label) == "NP" and trace.end - trace.start == 1
        parent = base_label(path[-2].label)
        is_argument &= parent == "PP" or _is_complement(trace, parent)
        # A phrase can carry only one gap.
        if is_argument and between and gapped.isdisjoint([clause, *between]):
            traces.add(trace)
            gapped.update(between)
    return traces, gapped
