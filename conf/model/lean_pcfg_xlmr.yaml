# The grammars of lean_pcfg, which in parsing favour the spans that a frozen transformer votes for.
defaults: [lean_pcfg, _self_]

name: lean_pcfg_xlmr
_target_: treebench.parsers.lean_pcfg.LeanPCFGWithAttention
transformer: FacebookAI/xlm-roberta-base  # any Hugging Face encoder: its name on the hub, or a folder

# Only parsing reads this.
vote_weight: 6.0  # a tree's probability is multiplied by exp(vote_weight · vote) for each of its spans
