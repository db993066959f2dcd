# The grammars of lean_pcfg, joined in parsing with the attention of a frozen transformer.
defaults: [lean_pcfg, _self_]

name: lean_pcfg_xlmr
_target_: treebench.parsers.lean_pcfg.LeanPCFGWithAttention
transformer: FacebookAI/xlm-roberta-base  # any Hugging Face encoder: its name on the hub, or a folder

# Only parsing reads these. They weigh the transformer's figures against the log of the grammars' vote.
closure_weight: 4.5  # for how little attention passes a span's edges
vote_weight: 1.0     # for the share of heads whose tree has the span
