"""ON-LSTM's equations, one sentence and one word at a time, sharing only the weights."""

import torch

from treebench.data.vocabulary import Vocabulary


def run_layer(layer, inputs, weight):
    """The h and the distance of each time."""
    units, chunks = layer.from_state.in_features, layer.chunks
    h = c = torch.zeros(units, dtype=weight.dtype)
    states, distances = [], []
    for x in inputs:
        logits = layer.from_input(x) + weight @ h + layer.from_state.bias
        a, m, o, i, f, g = logits.split([chunks] * 2 + [units] * 4)
        master_input = (1 - a.softmax(0).cumsum(0)).repeat(units // chunks)
        master_forget = m.softmax(0).cumsum(0).repeat(units // chunks)
        overlap = master_input * master_forget
        c = (f.sigmoid() * overlap + master_forget - overlap) * c + (
            i.sigmoid() * overlap + master_input - overlap
        ) * g.tanh()
        h = o.sigmoid() * c.tanh()
        states.append(h)
        distances.append(1 - master_forget.mean().item())
    return states, distances


def run(parser, sentence):
    """In evaluation mode: the top layer's states, the surprisals, and each layer's distances."""
    network, ids = parser.network, parser.vocabulary.ids(sentence.words)
    states = [network.embedding.weight[word] for word in [Vocabulary.START_ID, *ids]]
    by_layer = []
    for layer in network.layers:
        weight = (1 - parser.weight_dropout) * layer.from_state.weight
        states, distances = run_layer(layer, states, weight)
        by_layer.append(distances[1:])
    surprisals = [
        -(network.embedding.weight @ h + network.output_bias).log_softmax(0)[word]
        for h, word in zip(states, [*ids, Vocabulary.END_ID], strict=True)
    ]
    return torch.stack(states), torch.stack(surprisals), by_layer


def loss(parser, sentences):
    states, surprisals, _ = zip(*(run(parser, sentence) for sentence in sentences), strict=True)
    changes = [each[1:] - each[:-1] for each in states]
    return (
        torch.cat(surprisals).mean()
        + parser.activation_penalty * torch.cat(states).square().mean()
        + parser.change_penalty * torch.cat(changes).square().mean()
    )
