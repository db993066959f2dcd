"""Tables of scores in the layout of Li et al. (2020), from a folder of runs."""
