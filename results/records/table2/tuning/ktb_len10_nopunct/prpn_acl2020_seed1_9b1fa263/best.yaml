format: 1
trial: 9
objective: perplexity
value: 113.4887802235262
perplexity: 113.4887802235262
name: prpn
model:
  dropout: 0.3539
  embedding: 337
  hidden: 560
  inner_dropout: 0.1629
  lookback: 6
  lr: 0.0009242
  memory: 12
  recurrent_dropout: 0.2969
  resolution: 0.05657
  weight_decay: 7.54e-06
