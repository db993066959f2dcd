# The Korean treebank of the SPMRL 2014 shared task (Seddah et al.). Licensed.
name: spmrl_korean
layout: spmrl
protocol: kim2019
suffixes: [.korean.gold.ptb]
# A tag joins those of a word's morphemes with +. The first says whether the token is a mark.
label_pattern: '(s[flpr](?=\+)|.+?(?=##)).*'
punctuation_tags: [sf, sl, sp, sr]
drop_labels: []
embeddings: random
