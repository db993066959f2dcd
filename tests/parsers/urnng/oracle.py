"""URNNG as its equations read: one sentence, one tree and one action at a time, with a stack.

`drop` stands wherever the model has dropout.
"""

import torch

from tests.helpers import binary_trees
from treebench.data.vocabulary import Vocabulary

START, END = Vocabulary.START_ID, Vocabulary.END_ID


def keep(values):
    return values


def span_scores(network, ids, drop=keep):
    q, size = network.q, network.q.lstm.hidden_size
    inputs = [
        drop(network.embedding.weight[word]) + drop(q.positions.weight[min(place, 249)])
        for place, word in enumerate([START, *ids, END])
    ]
    states, _ = q.lstm(torch.stack(inputs))
    forward, backward = states[:, :size], states[:, size:]
    scores = {}
    for i in range(1, len(ids) + 1):
        for j in range(i, len(ids) + 1):
            features = torch.cat([forward[j + 1] - forward[i], backward[i - 1] - backward[j]])
            scores[i - 1, j] = q.score(drop(q.norm(q.features(features).relu())))[0]
    return scores


def log_q(network, ids, drop=keep):
    """For each of `binary_trees`."""
    scores = span_scores(network, ids, drop)
    words = sum(scores[i, i + 1] for i in range(len(ids)))
    totals = [words + sum(scores[span] for span in tree) for tree in binary_trees(0, len(ids))]
    return torch.stack(totals).log_softmax(0)


def log_p(network, ids, tree, with_end, drop=keep):
    """The log probability of the words, and that of the actions."""
    p, embeddings = network.p, network.embedding.weight
    zero = torch.zeros_like(embeddings[0])

    def step(below, vector):
        states = []
        for layer, (h, c) in enumerate(below):
            vector = drop(states[-1][0]) if layer else vector
            i, f, o, g = (p.inputs[layer](vector) + p.recurrent[layer] @ h).chunk(4)
            c = f.sigmoid() * c + i.sigmoid() * g.tanh()
            states.append((o.sigmoid() * c.tanh(), c))
        return states

    actions = []
    for end, word in enumerate(ids, 1):
        actions += [word] + ["reduce" for span in tree if span[1] == end]
    stack = [(None, step([(zero, zero)] * 2, drop(embeddings[START])))]
    words = choices = zero.sum()
    for action in actions + [END, "reduce"] * with_end:
        top = stack[-1][1][-1][0]
        if len(stack) > 2:
            reduce = p.action(drop(top))[0].sigmoid().clamp(1e-7, 1 - 1e-7)
            choices = choices + (reduce if action == "reduce" else 1 - reduce).log()
        if action == "reduce":
            (h_right, c_right), (h_left, c_left) = stack.pop()[0], stack.pop()[0]
            i, f_right, f_left, o, g = p.compose(torch.cat([h_right, h_left])).chunk(5)
            c = f_right.sigmoid() * c_right + f_left.sigmoid() * c_left + i.sigmoid() * g.tanh()
            node = (o.sigmoid() * c.tanh(), c)
        else:
            words = words + (embeddings @ drop(top) + p.word_bias).log_softmax(0)[action]
            node = (drop(embeddings[action]), zero)
        stack.append((node, step(stack[-1][1], node[0])))
    return words, choices


def reward(network, ids, tree, weight, drop=keep):
    words, actions = log_p(network, ids, tree, True, drop)
    return words + weight * actions


def objective(network, ids, trees, weight, q_learns, drop=keep):
    """What training maximises for one sentence, given the trees that were drawn."""
    rewards = [reward(network, ids, tree, weight, drop) for tree in trees]
    total = sum(rewards) / len(trees)
    if q_learns:
        logs = log_q(network, ids, drop)
        total = total - weight * (logs.exp() * logs).sum()
        for k, tree in enumerate(trees):
            baseline = sum(rewards[:k] + rewards[k + 1 :]) / (len(trees) - 1)
            log = logs[binary_trees(0, len(ids)).index(tuple(tree))]
            total = total + (rewards[k] - baseline).detach() * log / len(trees)
    return total
