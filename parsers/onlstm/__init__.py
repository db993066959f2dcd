"""ON-LSTM: the Ordered Neurons language model.

Shen, Tan, Sordoni and Courville (ICLR 2019), "Ordered Neurons: Integrating Tree Structures into
Recurrent Neural Networks".
"""

from treebench.parsers.onlstm.parser import ONLSTM

__all__ = ["ONLSTM"]
