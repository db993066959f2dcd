"""PCFGs whose binary rules are factored, so that they can have thousands of symbols.

TN-PCFG: Yang, Zhao and Tu (NAACL 2021), "PCFGs Can Do Better".
Rank-space PCFG: Yang, Liu and Tu (NAACL 2022), "Dynamic Programming in Rank Space".
SN-PCFG and SC-PCFG: Liu, Yang, Kim and Tu (Findings of EMNLP 2023), "Simple Hardware-Efficient
PCFGs with Independent Left and Right Productions".
"""
