# The Swedish treebank of the SPMRL 2014 shared task (Seddah et al.). Licensed.
name: spmrl_swedish
layout: spmrl
protocol: kim2019
suffixes: [.swedish.gold.ptb]
label_pattern: '(.+?)##.*'
punctuation_tags: [MAD, MID, PAD]
drop_labels: []
embeddings: random
