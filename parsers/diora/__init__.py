"""DIORA: the deep inside-outside recursive autoencoder.

Drozdov, Verga, Yadav, Iyyer and McCallum (NAACL 2019), "Unsupervised Latent Tree Induction with
Deep Inside-Outside Recursive Autoencoders".
"""

from treebench.parsers.diora.parser import DIORA

__all__ = ["DIORA"]
