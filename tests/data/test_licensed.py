"""The Chinese Treebank and SPMRL, on small files of our own in their layout and notation."""

import pytest

from tests.helpers import load_corpus
from treebench.support.errors import TreebenchError

ARTICLE = """\
<DOC>
<DOCID>X.{number}</DOCID>
<HEADER>
<DATE>2001-01-01</DATE>
</HEADER>
<BODY>
<P>
<S ID={number}>
( (IP (NP-SBJ (-NONE- *pro*))
      (VP (VV 看) (NP-OBJ (NN{number} 水獭)))
      (PU 。)) )
</S>
</P>
</BODY>
</DOC>
"""

# A mark's tag in each language, with its function or its subtype where the treebank adds one.
MARKS = {
    "Basque": "PUNT_PUNT",
    "French": "PONCT",
    "German": "$.",
    "Hebrew": "yyDOT",
    "Hungarian": "PUNC",
    "Korean": "sf+sr",
    "Polish": "interp",
    "swedish": "MAD-IP",
}


def test_the_chinese_treebank_is_split_by_article(tmp_path):
    folder = tmp_path / "ctb5.1_507K/data/bracketed"
    folder.mkdir(parents=True)
    for number in *range(1, 326), 400, 1151, 1152:
        text = ARTICLE.format(number=number)
        (folder / f"chtb_{number:03}.fid").write_text(text, encoding="gb2312")
    corpus = load_corpus("dataset=ctb", f"dataset.root={tmp_path}")
    assert {each.words for each in corpus.train} == {("看", "水獭")}
    articles = [
        [int(each.tags[1][2:]) for each in split]
        for split in (corpus.train, corpus.dev, corpus.test)
    ]
    assert articles == [[*range(1, 271), 400, 1151], [*range(301, 326)], [*range(271, 301)]]
    (folder / "chtb_280.fid").unlink()
    with pytest.raises(TreebenchError, match=r"chtb_280\.fid is missing"):
        load_corpus("dataset=ctb", f"dataset.root={folder}")


@pytest.mark.parametrize("language", MARKS)
def test_an_spmrl_language_loses_its_features_and_marks(language, tmp_path):
    has_full_set = language not in ("Hebrew", "swedish")
    for split in "train5k", "dev", "test", *(["train"] if has_full_set else []):
        folder = tmp_path / f"{language.upper()}_SPMRL/gold/ptb/{split}"
        folder.mkdir(parents=True)
        (folder / f"{split}.{language}.gold.ptb.tobeparsed.raw").write_text("not trees")
        (folder / f"{split}.{language}.gold.ptb").write_text(
            f"(TOP (S (NP (n+j##lem=a|case=nom## {split})) (V##_## b)) "
            f"({MARKS[language]}##lem=.## .))\n"
        )
    corpus = load_corpus(f"dataset=spmrl_{language.lower()}", f"dataset.root={tmp_path}")
    forms = [split[0].forms for split in (corpus.train, corpus.dev, corpus.test)]
    assert forms == [("train" if has_full_set else "train5k", "b"), ("dev", "b"), ("test", "b")]
    assert corpus.test[0].tags == ("n+j", "V")


@pytest.mark.parametrize("dataset", ["ctb", "spmrl_polish"])
def test_without_the_files_the_licence_is_named(dataset):
    with pytest.raises(TreebenchError, match="licensed"):
        load_corpus(f"dataset={dataset}")
