# The Polish treebank of the SPMRL 2014 shared task (Seddah et al.). Licensed.
name: spmrl_polish
layout: spmrl
protocol: kim2019
suffixes: [.polish.gold.ptb]
label_pattern: '(.+?)##.*'
punctuation_tags: [interp]
drop_labels: []
embeddings: random
