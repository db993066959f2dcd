# The open part of the Keyaki Treebank 1.1 (Butler et al.): Japanese. Annotations CC BY 4.0.
name: ktb
layout: keyaki
download:
  url: https://github.com/ajb129/KeyakiTreebank/archive/0750f5bb4ed8c87662355d803c84a738d438fd5d.zip
  sha256: ba15cd711d5a7f3636d996e3bd5797ddb1fe51d2a0f41a174e7292dc37a7bd7d
punctuation_tags: [PU, -LRB-, -RRB-, CODE]
corrected:
  punctuation_tags: [PU, -LRB-, -RRB-, CODE, QUOT]
  null_words: '\*|\*.*\*(-\d+)?'
embeddings: fasttext-ja
stop_tags: [PU]
heads: japanese
