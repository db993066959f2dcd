"""The two models written as their equations read, slowly and in log space."""

from itertools import product

import torch


def derivations(grammar, sentence):
    """Every derivation of one sentence, as (log probability, nodes in preorder)."""
    root = grammar.root[sentence % len(grammar.root)].tolist()
    rules = grammar.rules[sentence % len(grammar.rules)].log().tolist()
    words = grammar.words[sentence].tolist()
    count = len(root)

    def expand(start, end):
        if end - start == 1:
            return [(count + tag, score, ()) for tag, score in enumerate(words[start])]
        return [
            (
                parent,
                rules[parent][left][right] + left_score + right_score,
                ((start, end, parent), *left_nodes, *right_nodes),
            )
            for split in range(start + 1, end)
            for (left, left_score, left_nodes), (right, right_score, right_nodes) in product(
                expand(start, split), expand(split, end)
            )
            for parent in range(count)
        ]

    return [(root[top] + score, nodes) for top, score, nodes in expand(0, len(words))]


def inside(root, rules, words, total=torch.logsumexp):
    """For one sentence, from log probabilities. With `torch.amax` it scores the best derivation."""
    count, length = len(root), len(words)
    nonterminals, preterminals = slice(0, count), slice(count, None)
    chart = {(start, start + 1): (words[start], preterminals) for start in range(length)}
    for width in range(2, length + 1):
        for start in range(length - width + 1):
            ways = []
            for split in range(start + 1, start + width):
                (left, lefts), (right, rights) = chart[start, split], chart[split, start + width]
                ways.append(total(rules[:, lefts, rights] + left[:, None] + right, (1, 2)))
            chart[start, start + width] = total(torch.stack(ways), 0), nonterminals
    return total(root + chart[0, length][0], 0)


def loss(network, words):
    """The batch's mean of KL − log p(sentence | z), with noise drawn as the network draws it."""

    def net(layers, output, x):
        x = layers[0](x)
        for block in layers[1:]:
            x = x + torch.relu(block.second(torch.relu(block.first(x))))
        return output(x).log_softmax(-1)

    zs, total = network.root.new_zeros(len(words), 0), 0
    if encoder := network.encoder:
        states, _ = encoder.lstm(encoder.embedding(words).transpose(0, 1))
        mean, log_variance = encoder.output(states.max(0).values).chunk(2, 1)
        q = torch.distributions.Normal(mean, log_variance.exp().sqrt())
        zs = mean + q.stddev * torch.randn_like(mean)
        total = torch.distributions.kl_divergence(q, torch.distributions.Normal(0, 1)).sum()
    for sentence, z in zip(words, zs, strict=True):
        u_root, u_parent, u_tag = (
            torch.stack([torch.cat([u, z]) for u in vectors])
            for vectors in (network.root, network.nonterminals, network.preterminals)
        )
        root = net(network.root_layers, network.root_output, u_root)[0]
        rules = network.rule_output(u_parent).log_softmax(1)
        emitted = net(network.word_layers, network.word_output, u_tag)
        rules = rules.view(-1, network.symbols, network.symbols)
        total = total - inside(root, rules, emitted[:, sentence].T)
    return total / len(words)
