# The French treebank of the SPMRL 2014 shared task (Seddah et al.). Licensed.
name: spmrl_french
layout: spmrl
protocol: kim2019
suffixes: [.french.gold.ptb]
label_pattern: '(.+?)##.*'
punctuation_tags: [PONCT, "7"]
drop_labels: []
embeddings: random
