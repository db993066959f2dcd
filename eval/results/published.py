"""Published figures, and when a run may be set beside them."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from treebench.eval.signature import Signature
from treebench.store.record import ModelKind, RunRecord

_KEYAKI_TESTS = {
    "len10_nopunct": "38ef9234e206",
    "len40_nopunct": "51bfb0827b62",
    "len40_punct": "f0a4ad532358",
}
"""How the digests of the test files of Li et al. begin."""
_SECTION_23_SENTENCES = 2416


class Cell(NamedTuple):
    f1: float | None
    sd: float | None
    f1_postprocessed: float | None
    sd_postprocessed: float | None


@dataclass(frozen=True, eq=False)
class Paper:
    citation: str
    protocol: str
    tables: Mapping[str, str]
    """What the paper calls its table for each dataset."""
    settings: tuple[str, ...]
    models: Mapping[str, tuple[str, ModelKind]]
    """The models that the paper ran, in its order, with their titles and kinds."""
    metrics: tuple[str, ...]
    """The columns of its table, as `tables --metrics` names them."""
    lengths: tuple[str, ...]
    file: str
    remark: str = ""
    """What a reader must know about its figures."""
    options: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    """By model, the options in which the paper's runs differ from our defaults."""

    def cell(self, dataset: str, setting: str, model: str, length: str, metric: str) -> Cell | None:
        return paper_cells(self.file).get((dataset, setting, model, length, metric))


_BRANCHING: dict[str, tuple[str, ModelKind]] = {
    "lbranch": ("Left-branching", "baseline"),
    "rbranch": ("Right-branching", "baseline"),
}
LI2020 = Paper(
    citation="Li et al. (2020)",
    protocol="acl2020",
    tables={"ptb": "Table 1", "ktb": "Table 2"},
    settings=("len10_nopunct", "len40_nopunct", "len40_punct"),
    models={
        "prpn": ("PRPN", "unsupervised"),
        "urnng": ("URNNG", "unsupervised"),
        "diora": ("DIORA", "unsupervised"),
        "ccl": ("CCL", "unsupervised"),
        "ccm": ("CCM", "unsupervised"),
        **_BRANCHING,
        "ubound": ("Upper bound", "oracle"),
    },
    metrics=("micro", "macro", "evalb"),
    lengths=("len10", "all"),
    file="paper_tables.tsv",
    # The first author gives this rate in https://github.com/i-lijun/UnsupConstParseEval/issues/2.
    options={"diora": {"model.lr": 0.001, "model.start": "authors"}},
)
KIM2019 = Paper(
    citation="Kim et al. (2019)",
    protocol="kim2019",
    tables={"ptb": "table"},
    settings=("len40_nopunct",),
    models={
        "prpn": ("PRPN", "unsupervised"),
        "onlstm": ("ON-LSTM", "unsupervised"),
        "npcfg": ("Neural PCFG", "unsupervised"),
        "cpcfg": ("Compound PCFG", "unsupervised"),
        **_BRANCHING,
        "random": ("Random", "baseline"),
        "ubound": ("Upper bound", "oracle"),
    },
    metrics=("kim2019", "kim2019_max", "kim2019_corpus", "self_f1", "perplexity", "recall"),
    lengths=("all",),
    file="kim2019_table.tsv",
    remark="Published figures are from the READMEs of harvardnlp/compound-pcfg, zhaoyanpeng/cpcfg "
    "and zhaoyanpeng/xcfg. A published maximum is that of the run that did best on dev.",
)
PAPERS = (LI2020, KIM2019)


@cache
def paper_cells(file: str = LI2020.file) -> dict[tuple[str, ...], Cell]:
    """A published figure, by dataset, setting, model, test length and metric."""
    with Path(__file__).with_name(file).open(encoding="utf-8", newline="") as lines:
        _header, *rows = csv.reader(lines, delimiter="\t")
    return {tuple(row[:5]): Cell(*(float(v) if v else None for v in row[5:9])) for row in rows}


def paper_of(protocol: str) -> Paper:
    """The paper whose layout this protocol's tables have."""
    return next((paper for paper in PAPERS if paper.protocol == protocol), LI2020)


def find_paper(dataset: str, protocol: str, *, synthetic: bool) -> Paper | None:
    """The paper that has a table for this dataset and protocol."""
    paper = paper_of(protocol)
    is_covered = paper.protocol == protocol and dataset in paper.tables and not synthetic
    return paper if is_covered else None


def has_published_test_set(record: RunRecord) -> bool:
    """A dataset's name proves nothing: any folder of trees can be called `ptb`."""
    if record.split != "test" or record.limit_eval:
        return False
    if record.dataset == "ktb":
        return Signature.parse(record.signature).test == _KEYAKI_TESTS.get(record.setting)
    # No digest of the licensed files is known, and removing punctuation may cost a sentence or two.
    return abs(record.timing.parse_sentences / _SECTION_23_SENTENCES - 1) <= 0.01


def is_comparable(record: RunRecord) -> bool:
    """Whether one of our own models was trained and tested on the data of the published figures."""
    origin = record.trained_on
    data = record.dataset, record.setting, record.protocol
    is_native = origin is None or (origin.dataset, origin.setting, origin.protocol) == data
    return is_native and not (record.imported or record.source) and has_published_test_set(record)


def published_scores(record: RunRecord) -> dict[tuple[str, str, str], float]:
    """The published F1 to show beside a run, by part, test length and metric. Mostly empty."""
    paper = find_paper(record.dataset, record.protocol, synthetic=record.synthetic)
    if paper is None or not is_comparable(record):
        return {}
    return {
        (part, key[3], key[4]): f1
        for key, cell in paper_cells(paper.file).items()
        if key[:3] == (record.dataset, record.setting, record.model)
        for part, f1 in (("raw", cell.f1), ("postprocessed", cell.f1_postprocessed))
        if f1 is not None
    }
