name: bigram
_target_: bigram_parser.BigramParser
smoothing: 500.0
