# NLTK's 3,914 trees of the Penn Treebank. For non-commercial use only.
name: wsj_sample
layout: wsj_sample
protocol: acl2020
download:
  url: https://raw.githubusercontent.com/nltk/nltk_data/9373d812d4b7f6f272c489e980c670bc26622895/packages/corpora/treebank.zip
  sha256: 07f35d08a49b83b60661d2240665fbb0169eb1d2f02f4fd085b101adc1b56d07
