"""CRAFT, of which only the articles with openly licensed text are used."""

from pathlib import Path

from treebench.data.treebanks.folders import Files, descend, listed
from treebench.data.treebanks.layout import Layout
from treebench.data.treebanks.options import Treebank

# PubMed numbers, by official split.
ARTICLES = {
    "train": [
        14737183, 15314655, 15314659, 15320950, 15328533, 15345036, 15492776, 15550985, 15588329,
        15630473, 15676071, 15760270, 15819996, 15836427, 15876356, 15921521, 15938754, 16098226,
        16103912, 16109169, 16110338, 16121255, 16121256, 16216087, 16255782, 16279840, 16362077,
        16433929, 16462940, 16504143, 16504174, 16507151, 16539743, 16579849, 16628246, 16670015,
        16700629, 17002498, 17020410, 17022820, 17069463, 17078885, 17083276,
    ],
    "dev": [
        17194222, 17244351, 17425782, 17447844, 17590087, 17608565, 17696610,
    ],
    "test": [
        14624252, 14691534, 15328538, 15560850, 15615595, 15619330, 15850489, 15882093, 16026622,
        16410827, 16611361, 16787536, 16800892, 16968134, 17029558, 17201918, 17206865, 17465682,
        17503968, 17565376, 17677002,
    ],
}  # fmt: skip

_FILES = {split: [f"{pmid}.tree" for pmid in pmids] for split, pmids in ARTICLES.items()}


class Craft(Layout):
    def find(self, treebank: Treebank, root: Path) -> Files:
        return listed(descend(root, "trees", "structural-annotation", "treebank", "penn"), _FILES)

    def remote_files(self, treebank: Treebank) -> list[str]:
        return [name for names in _FILES.values() for name in names]
