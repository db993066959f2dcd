"""The six models written as their equations read: slowly, in log space, with every rule listed."""

from itertools import product

import torch

from treebench.parsers.pcfg.inside import DenseRules


def as_dense(rules):
    """The PCFG that has the same rules, in a full table."""
    if isinstance(rules, DenseRules):
        return rules
    binary = rules.left[..., None] * rules.right[..., None, :]
    if rules.components is not None:
        binary = torch.einsum("gak,gkbc->gabc", rules.components, binary)
    return DenseRules(rules.root, binary)


def derivations(root, rules, words):
    """Every derivation of one sentence, as (log probability, nodes in preorder)."""
    root, rules, words = root.tolist(), rules.tolist(), words.tolist()
    count = len(root)

    def expand(start, end):
        if end - start == 1:
            return [
                (count + tag, score, ((start, end, tag),)) for tag, score in enumerate(words[start])
            ]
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


def loss(model, network, words):
    """The batch's mean of KL − log p(sentence | z), with noise drawn as the parser draws it."""
    zs, total = network.root.new_zeros(len(words), 0), 0
    if encoder := network.encoder:
        states, _ = encoder.lstm(encoder.embedding(words).transpose(0, 1))
        mean, log_variance = encoder.output(states.max(0).values).chunk(2, 1)
        q = torch.distributions.Normal(mean, log_variance.exp().sqrt())
        zs = mean + q.stddev * torch.randn_like(mean)
        total = torch.distributions.kl_divergence(q, torch.distributions.Normal(0, 1)).sum()
    for sentence, z in zip(words, zs, strict=True):
        root, rules, lexicon = GRAMMARS[model](network, z)
        total = total - inside(root, rules, lexicon[:, sentence].T)
    return total / len(words)


# Each gives log probabilities: of the root [A], the rules [A, B, C] and the words [t, word].


def _dense(network, z):
    root = network.root_output(_net(network.root_layers, _joined(network.root, z)))[0]
    rules = network.rule_output(_joined(network.nonterminals, z)).log_softmax(1)
    words = network.word_output(_net(network.word_layers, _joined(network.preterminals, z)))
    rules = rules.view(-1, network.symbols, network.symbols)
    return root.log_softmax(0), rules, words.log_softmax(1)


def _low_rank(network, emitters, parent_output, left_output, right_output):
    u = network.symbols
    parent = parent_output(network.parent_layer(u[: network.nonterminals]).relu()).softmax(1)
    left = left_output(network.left_layer(u).relu()).softmax(0)
    right = right_output(network.right_layer(u).relu()).softmax(0)
    return (
        network.root_output(_net(network.root_layers, network.root))[0].log_softmax(0),
        torch.einsum("ak,bk,ck->abc", parent, left, right).log(),
        network.word_output(_net(network.word_layers, emitters)).log_softmax(1),
    )


def _tensor(network, z):
    outputs = network.parent_output, network.left_output, network.right_output
    return _low_rank(network, network.emitters, *outputs)


def _rank_space(network, z):
    return _low_rank(network, network.symbols[network.nonterminals :], *[network.rank_output] * 3)


def _simple(network, z):
    u = network.symbols
    nonterminals, preterminals = u[: network.nonterminals], u[network.nonterminals :]
    parents = nonterminals + network.parent_layer(_joined(nonterminals, z)).relu()
    left = ((u + network.left_layer(u).relu()) @ parents.T).log_softmax(0)
    right = ((u + network.right_layer(u).relu()) @ parents.T).log_softmax(0)
    features = _net(network.word_layers, _joined(preterminals, z))
    return (
        (nonterminals @ network.root[0]).log_softmax(0),
        left.T[:, :, None] + right.T[:, None, :],
        network.word_output(features if len(z) else preterminals + features).log_softmax(1),
    )


def _net(layers, x):
    first, *blocks = layers
    x = first(x)
    for block in blocks:
        x = x + torch.relu(block.second(torch.relu(block.first(x))))
    return x


def _joined(vectors, z):
    return torch.stack([torch.cat([u, z]) for u in vectors])


GRAMMARS = {
    "npcfg": _dense,
    "cpcfg": _dense,
    "tnpcfg": _tensor,
    "rankpcfg": _rank_space,
    "snpcfg": _simple,
    "scpcfg": _simple,
}
