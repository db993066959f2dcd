# The Hebrew treebank of the SPMRL 2014 shared task (Seddah et al.). Licensed.
name: spmrl_hebrew
layout: spmrl
protocol: kim2019
suffixes: [.hebrew.gold.ptb]
label_pattern: '(.+?)##.*'
punctuation_tags: [yyCLN, yyCM, yyDASH, yyDOT, yyELPS, yyEXCL, yyLRB, yyQM, yyQUOT, yyRRB, yySCLN]
drop_labels: []
stop_tags: [yyCM, yyDOT, yyEXCL, yyQM, yySCLN]
embeddings: random
