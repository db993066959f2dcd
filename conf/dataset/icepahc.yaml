# The Icelandic Parsed Historical Corpus (Wallenberg et al.), in CorpusSearch's format.
name: icepahc
suffixes: [.psd]
punctuation_tags: [",", ".", '"', "'", ":", ";"]
drop_labels: [ID, CODE, META]
null_words: '0|\*(.*\*)?(-\w+)*'  # 0, *, *T*-1, *con*-D
word_pattern: '(.+?)-.+'  # leaves are word-lemma
embeddings: random
