# NLTK's 3,914 trees of the Penn Treebank. For non-commercial use only.
name: wsj_sample
layout: wsj_sample
protocol: acl2020
download:
  url: https://raw.githubusercontent.com/nltk/nltk_data/9373d812d4b7f6f272c489e980c670bc26622895/packages/corpora/treebank.zip
  sha256: e1516c512c171476b0834c83441e516c7acfdb47b338f4d911d6d4ee4aebdf5b
