# The Hungarian treebank of the SPMRL 2014 shared task (Seddah et al.). Licensed.
name: spmrl_hungarian
layout: spmrl
protocol: kim2019
suffixes: [.hungarian.gold.ptb]
label_pattern: '(.+?)##.*'
punctuation_tags: [PUNC, K]
drop_labels: []
embeddings: random
