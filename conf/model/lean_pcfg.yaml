# Small grammars that start with a lean in the text's own direction, and then vote. Our own method.
name: lean_pcfg
_target_: treebench.parsers.lean_pcfg.LeanPCFG
direction: auto    # which way the language branches: left, right, or auto to read it from the text
lean: 1.0          # at the start, a phrase is about e^(2·lean) times as likely on that side; 0: no lean
grammars: 4        # that vote. They are trained side by side
nonterminals: 24   # a multiple of 24
preterminals: 48   # likewise
epochs: 8          # each of 10,000 sentences, or of the whole text if it is shorter
batch_size: 100
rule_rate: 0.7     # the step of stepwise EM, for rules…
word_rate: 0.4     # …and for words
smoothing: 0.02    # added to each word's count under each preterminal
min_count: 3       # a rarer word is known only by its ending
