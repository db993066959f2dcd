"""The Neural and the Compound PCFG, and what all neural grammars share.

Kim, Dyer and Rush (ACL 2019), "Compound Probabilistic Context-Free Grammars for Grammar Induction".
"""
