# NLTK's 3,914 trees of the Penn Treebank. For non-commercial use only.
name: wsj_sample
layout: wsj_sample
download:
  url: https://raw.githubusercontent.com/nltk/nltk_data/9373d812d4b7f6f272c489e980c670bc26622895/packages/corpora/treebank.zip
  sha256: 2eba284c14b02a1f047a65e0c404d49fdf9e31a09ca74a4437b30fda637f6de4
heads: english
