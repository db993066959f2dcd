# GreynirCorpus (Miðeind): modern Icelandic.
name: greynir
suffixes: [.gld, .psd]
punctuation_tags: [grm]
drop_labels: [META, lemma, exp_seg, exp_abbrev]
multiword_leaves: true
backslash_escapes: true
embeddings: random
