# The Icelandic Parsed Historical Corpus (Wallenberg et al.), in CorpusSearch's format. CC BY 4.0.
# It has no split of its own, so one is drawn with `split_seed`.
name: icepahc
download:
  url: https://raw.githubusercontent.com/antonkarl/icecorpus/e1a9470bd6ec0491bbe19c37cc9f33a81cd4d3c6/finished
  listing: icepahc
  sha256: 01271a6faa8d36a256796ef233ef7d1c5c13d2f45591808fa34e0c3125623a18
suffixes: [.psd]
punctuation_tags: [",", ".", '"', "'", ":", ";", "-"]
drop_labels: [ID, CODE, META, LB]  # LB is a line break in the source
null_words: '0|\*(.*\*)?(-\w+)*|ICH\*-1'  # 0, *, *T*-1, *con*-D, and one misspelt trace
word_pattern: '(.+?)-.+'  # leaves are word-lemma
embeddings: random
