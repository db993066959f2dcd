"""PRPN's equations, one sentence and one position at a time, sharing only the weights."""

import math

import torch

from treebench.data.vocabulary import Vocabulary


def layer_norm(x, norm, epsilon):
    return norm.weight * (x - x.mean()) / (x.std() + epsilon) + norm.bias


def batch_norm(rows, norm, training):
    """`rows` holds a list of vectors for each sentence."""
    every = torch.stack([x for sentence in rows for x in sentence])
    mean, variance = norm.running_mean, norm.running_var
    if training:
        mean, variance = every.mean(0), every.var(0, unbiased=False)
    return [
        [norm.weight * (x - mean) / (variance + 1e-5).sqrt() + norm.bias for x in sentence]
        for sentence in rows
    ]


def each(function, rows):
    return [[function(x) for x in sentence] for sentence in rows]


def distances(parser, embedded, training):
    """For each sentence, d and d' at each position."""
    net, half = parser.network.parsing, parser.hidden // 2
    zero = torch.zeros_like(embedded[0][0])
    convolved = [
        [
            net.convolution(
                torch.cat([e[j] if j >= 0 else zero for j in range(t - parser.lookback, t + 1)])
            )
            for t in range(len(e))
        ]
        for e in embedded
    ]
    u = each(torch.relu, batch_norm(convolved, net.norm, training))
    return (
        each(lambda x: net.distance(x[:half]).sigmoid()[0], u),
        each(lambda x: net.next_distance(x[half:]).sigmoid()[0], u),
    )


def gates(parser, current, d, t):
    found, product = [], torch.ones_like(current)
    for j in range(parser.memory):
        if t - j < 0:
            alpha = 0
        elif parser.hard_gates:
            alpha = ((current - d[t - j]) / parser.resolution + 1).clamp(0, 1)
        else:
            alpha = (10 * (current - d[t - j]) / parser.resolution + 5).sigmoid()
        product = product * alpha
        found.append(product)
    return torch.stack(found)


def attend(key, slots, g):
    z = slots @ key / math.sqrt(len(key))
    r = g * (z - z.max()).exp()
    return r / (r.sum() + 1e-8)


def slots_at(parser, states, t, zero):
    return torch.stack(
        [states[t - 1 - k] if t - 1 - k >= 0 else zero for k in range(parser.memory)]
    )


def read(parser, layer, inputs, d, epsilon):
    zero = inputs[0].new_zeros(parser.hidden)
    h, c = [], []
    for t, x in enumerate(inputs):
        h_slots, c_slots = slots_at(parser, h, t, zero), slots_at(parser, c, t, zero)
        weights = attend(layer.key(torch.cat([x, h_slots[0]])), h_slots, gates(parser, d[t], d, t))
        i, f, candidate, o = (
            layer_norm(layer.from_input(x), layer.input_norm, epsilon)
            + layer_norm(layer.from_state(weights @ h_slots), layer.state_norm, epsilon)
        ).chunk(4)
        c.append(f.sigmoid() * (weights @ c_slots) + i.sigmoid() * candidate.tanh())
        h.append(o.sigmoid() * layer_norm(c[t], layer.cell_norm, epsilon).tanh())
    return h


def embed(parser, sentences):
    ids = [[Vocabulary.START_ID, *parser.vocabulary.ids(s.words)] for s in sentences]
    return each(lambda word: parser.network.embedding.weight[word], ids)


def loss(parser, sentences, training, epsilon):
    return torch.cat(surprisals(parser, sentences, training, epsilon)).mean()


def surprisals(parser, sentences, training, epsilon):
    """Of each word and end mark, without dropout. `epsilon` is added to each norm's deviation."""
    net, predict = parser.network, parser.network.predict
    embedded = embed(parser, sentences)
    joined = []
    for h, d, guess in zip(embedded, *distances(parser, embedded, training), strict=True):
        for layer in net.reading:
            h = read(parser, layer, h, d, epsilon)
        joined.append([])
        for t in range(len(h)):
            slots = slots_at(parser, h, t, torch.zeros_like(h[t]))
            weights = attend(predict.key(h[t]), slots, gates(parser, guess[t], d, t))
            joined[-1].append(torch.cat([h[t], weights @ slots]))
    for block in predict.blocks:
        inner = each(torch.relu, batch_norm(each(block.first, joined), block.first_norm, training))
        added = batch_norm(each(block.second, inner), block.second_norm, training)
        joined = [
            [(x + y).relu() for x, y in zip(xs, ys, strict=True)]
            for xs, ys in zip(joined, added, strict=True)
        ]
    outputs = batch_norm(each(predict.output, joined), predict.norm, training)
    table = (net.embedding if parser.tied else net.output_embedding).weight
    found = []
    for sentence, ys in zip(sentences, outputs, strict=True):
        targets = [*parser.vocabulary.ids(sentence.words), Vocabulary.END_ID]
        logs = [(table @ y.tanh() + net.output_bias).log_softmax(0) for y in ys]
        found.append(-torch.stack([log[word] for log, word in zip(logs, targets, strict=True)]))
    return found
