name: diora
_target_: treebench.parsers.diora.DIORA

embeddings: ${dataset.embeddings}  # elmo, fasttext-ja, random, a file, or a Hugging Face model
cell: mlp-shared  # one two-layer network joins vectors in both passes; mlp or treelstm: one for each
hidden: 400       # the size of a span's vector
normalise: true   # scale each span's vector to length 1; without this, long sentences overflow
start: scaled     # the first weights are scaled by 1/√fan-in; authors: they are N(0, 1)

loss: softmax     # or margin
negatives: 100    # words drawn for each batch, by count^0.75, to be told from the true ones
margin: 1.0       # for the margin loss
lr: 0.002
batch_size: 32
clip: 5.0         # the largest norm of a gradient

final_mark_to_root: false  # move sentence-final punctuation up to the root
