# The Icelandic Parsed Historical Corpus (Wallenberg et al.), in CorpusSearch's format.
name: icepahc
suffixes: [.psd]
punctuation_tags: [",", ".", '"', "'", ":", ";"]
drop_labels: [ID, CODE, META]
null_words: '0|\*(.*\*)?(-\d+)?'
word_pattern: '(.+?)-.+'
embeddings: random
