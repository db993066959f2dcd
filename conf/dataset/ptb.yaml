# The Wall Street Journal part of the Penn Treebank, LDC99T42 (Marcus et al.). Licensed.
name: ptb
layout: ptb
heads: english
