"""UPParse in plain Python, with every sequence of states listed. `,` is a pause."""

import math
from collections import Counter
from functools import cache
from itertools import pairwise, product

# S is the state of a stop.
NEXT = {"S": "SBO", "B": "I", "I": "SBIO", "O": "SBO"}
STOPS = ",#"


def stretches(text):
    """Each run of words, with the stop before it in front."""
    for sentence in text:
        stop, words = "#", []
        for symbol in [*sentence, ","]:
            if symbol != ",":
                words.append(symbol)
            elif words:
                yield [stop, *words]
                stop, words = ",", []


@cache
def paths(words):
    """From stop to stop. Read backwards they are in the order B, I, O, which settles ties."""
    every = ("S" + "".join(reversed(states)) + "S" for states in product("BIO", repeat=words))
    return [path for path in every if all(t in NEXT[s] for s, t in pairwise(path))]


def steps(stretch, path):
    return zip(path, stretch, path[1:], strict=False)


def weigh(chunker, stretch):
    return {
        path: math.prod(chunker(*step) for step in steps(stretch, path))
        for path in paths(len(stretch) - 1)
    }


def maximise(counts, words, kind, smoothing):
    moves, emitted, visits = Counter(), Counter(), Counter()
    for (s, w, t), count in counts.items():
        moves[s, t] += count
        emitted[s, w] += count
        visits[s] += count
    hmm_size = len(words) + (not emitted["S", ","])

    @cache
    def chunker(s, w, t):
        if not moves[s, t]:
            return 0
        move = moves[s, t] / visits[s]
        if w not in words and w not in STOPS:
            return smoothing / visits[s] if kind == "prlg" else move / hmm_size
        if kind == "prlg":
            size = len(words) + 2
            return move * (counts[s, w, t] + smoothing) / (moves[s, t] + smoothing * size)
        if s == "S":
            return move * (emitted[s, w] / visits[s] if emitted[s, w] else 1)
        return move * (emitted[s, w] + smoothing) / (visits[s] + smoothing * hmm_size)

    return chunker


def train_chunker(text, kind, smoothing, tolerance):
    words = {word for stretch in stretches(text) for word in stretch[1:]}
    start = Counter()
    for s, allowed in NEXT.items():
        symbols = STOPS if s == "S" else words
        for w, t in product(symbols, allowed):
            start[s, w, t] = 1 / len(symbols) / len(allowed)
    chunker = maximise(start, words, kind, smoothing) if kind == "prlg" else lambda *s: start[s]
    length = 1 + sum(map(len, stretches(text)))
    perplexities = []
    while len(perplexities) < 2 or perplexities[-2] / perplexities[-1] - 1 > tolerance:
        counts, log_probability = Counter(), 0
        for stretch in stretches(text):
            weights = weigh(chunker, stretch)
            total = sum(weights.values())
            log_probability += math.log(total)
            for path, weight in weights.items():
                for step in steps(stretch, path):
                    counts[step] += weight / total
        perplexities.append(math.exp(-log_probability / length))
        chunker = maximise(counts, words, kind, smoothing)
    return chunker, perplexities


def chunk(sentence, chunker, frequency):
    """The next level's symbols, and how many of this level's words each stands for."""
    symbols, sizes = [], []
    for stretch in stretches([sentence]):
        weights = weigh(chunker, stretch)
        top = max(weights.values())
        path = next(path for path, weight in weights.items() if weight >= top * (1 - 1e-9))
        groups = []
        for word, state in zip(stretch[1:], path[1:], strict=False):
            if state != "I":
                groups.append([])
            groups[-1].append(word)
        for group in groups:
            symbols.append("=" * (len(group) > 1) + max(reversed(group), key=frequency.__getitem__))
            sizes.append(len(group))
        symbols.append(",")
    return symbols, sizes


def train(text, kind, smoothing=0.1, tolerance=1e-4):
    """Each level's chunker, counts of symbols and perplexities."""
    levels = []
    while any(len(stretch) > 2 for stretch in stretches(text)):
        chunker, perplexities = train_chunker(text, kind, smoothing, tolerance)
        frequency = Counter(symbol for sentence in text for symbol in sentence)
        levels.append((chunker, frequency, perplexities))
        text, sizes = zip(*(chunk(sentence, chunker, frequency) for sentence in text), strict=True)
        if all(size == 1 for each in sizes for size in each):
            break
    return levels


def parse(sentence, levels):
    """The spans over the words, without the pauses."""
    edges = list(range(sum(symbol != "," for symbol in sentence) + 1))
    spans = {(0, edges[-1])} if edges[-1] > 1 else set()
    for chunker, frequency, _ in levels:
        sentence, sizes = chunk(sentence, chunker, frequency)
        for place, size in enumerate(sizes):
            if size > 1:
                spans.add((edges[place], edges[place + size]))
                del edges[place + 1 : place + size]
    return spans
