"""The values of `dataset.layout`."""

from treebench.data.treebanks.craft import Craft
from treebench.data.treebanks.ctb import ChineseTreebank
from treebench.data.treebanks.custom import Custom, Prepared
from treebench.data.treebanks.demo import Demo
from treebench.data.treebanks.keyaki import Keyaki
from treebench.data.treebanks.layout import Layout, TextAlone
from treebench.data.treebanks.options import Treebank
from treebench.data.treebanks.penn import PennTreebank, WsjSample
from treebench.data.treebanks.spmrl import Spmrl

_LAYOUTS = {
    "craft": Craft(),
    "ctb": ChineseTreebank(),
    "custom": Custom(),
    "demo": Demo(),
    "keyaki": Keyaki(),
    "prepared": Prepared(),
    "ptb": PennTreebank(),
    "spmrl": Spmrl(),
    "text": TextAlone(),
    "wsj_sample": WsjSample(),
}


def layout_of(treebank: Treebank) -> Layout:
    return _LAYOUTS[treebank.layout]
