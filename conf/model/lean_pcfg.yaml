# Small grammars that start with a lean in the text's own direction, and then vote. Our own method.
name: lean_pcfg
_target_: treebench.parsers.lean_pcfg.LeanPCFG
direction: auto    # which way the language branches: left, right, or auto to read it from the text
lean: 1.2          # at the start, phrases are about e^(2·lean) times as likely on that side;
                   # 0: no lean; below 0: a lean the other way
grammars: 12       # that vote. They are trained side by side, each on a core
nonterminals: 24   # of each grammar: a multiple of 24
preterminals: 48   # likewise
epochs: 7          # in each, a grammar draws 8,000 sentences. In the last, its steps shrink
batch_size: 50
rule_rate: 0.8     # the step of stepwise EM, for rules…
word_rate: 0.3     # …and for words
smoothing: 0.008   # added to each word's count under each preterminal, in 10,000 sentences
min_count: 4       # a rarer word is known only by its last two letters

# Only parsing reads this.
mark_penalty: 1.0  # in nats, on a phrase that runs past a mark and ends elsewhere; 0: ignore marks
