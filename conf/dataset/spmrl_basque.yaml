# The Basque treebank of the SPMRL 2014 shared task (Seddah et al.). Licensed.
name: spmrl_basque
layout: spmrl
protocol: kim2019
suffixes: [.basque.gold.ptb]
label_pattern: '(.+?)##.*'
punctuation_tags: [PUNT, BEREIZ]
drop_labels: []
embeddings: random
