# The constituent-context model (Klein and Manning 2002), as Li et al. ran it.
name: ccm
_target_: treebench.parsers.ccm.CCM
input: tags             # or words: the paper's ablation
iterations: 40          # the first of which uses the split distribution
constituent_count: 2.0  # added to each yield's and context's count as a constituent
distituent_count: 8.0   # and as a distituent
empty_spans: true       # count the context of each empty span as a distituent
