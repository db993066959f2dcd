"""CCL in plain Python, rule by rule and with no thought of speed. The fast one must equal it.

Words are strings, a label is ("n", word) or ("c", word), and a side is the step that leads
towards it: −1 or +1.
"""

from collections import defaultdict, namedtuple
from copy import deepcopy
from dataclasses import dataclass, field
from math import inf

from numpy import float32

L, R = -1, 1
ZERO, ONE = float32(0), float32(1)
BOUNDARY = None

Link = namedtuple("Link", "base head depth")
Candidate = namedtuple("Candidate", "base head depths")
Match = namedtuple("Match", "score label point bound", defaults=(ZERO, None, None, ZERO))
Weighing = namedtuple("Weighing", "weight depth point")
Violation = namedtuple("Violation", "position depth")


def side(x, y):
    return R if y > x else L


def is_beyond(y, position, s):
    return (y - position) * s > 0


# The lexicon


@dataclass
class Point:
    n: float32 = ZERO
    stop: float32 = ZERO
    in_star: float32 = ZERO
    out: float32 = ZERO
    in_: float32 = ZERO
    strengths: dict = field(default_factory=dict)  # in the order in which they last grew
    top: list = field(default_factory=list)

    def per_update(self, value):
        return value / self.n if self.n else ZERO

    def strong(self):
        return sum(self.strengths[label] > self.stop for label in self.top)

    def peak(self):
        return self.strengths[self.top[0]] if self.top else ZERO


class Lexicon:
    def __init__(self, top_labels=10):
        self.top_labels = top_labels
        self.points = defaultdict(Point)  # by word, side and number

    def offer(self, word, s):
        point = self.points[word, s, 1]
        offer = {("n", word): ONE}
        for kind, other in point.top:
            flipped = ("c" if kind == "n" else "n", other)
            offer.setdefault(flipped, point.per_update(point.strengths[kind, other]))
        return offer

    def teaching_list(self, word, s):
        offer = self.offer(word, s)
        later_first = reversed(offer)
        labels = sorted(later_first, key=offer.get, reverse=True)[: self.top_labels]
        if s == R:
            on_left = self.offer(word, L).keys() - {("n", word)}
            labels = [label for label in labels if label not in on_left]
        return [(label, offer[label]) for label in labels]

    def learn(self, words, stops=()):
        """Parse, update, and return the parse."""
        parse = Parse(self, words, stops)
        before = Lexicon(self.top_labels)
        before.points = {(w, s, 1): deepcopy(self.points[w, s, 1]) for w in words for s in (L, R)}
        for x, s, i, y in parse.events:
            point = self.points[words[x], s, i]
            point.n += ONE
            if y is BOUNDARY:
                point.stop += ONE
                continue
            for label, value in before.teaching_list(words[y], -s):
                point.strengths[label] = point.strengths.pop(label, ZERO) + value
            newest_first = reversed(point.strengths)
            point.top = sorted(newest_first, key=point.strengths.get, reverse=True)
            del point.top[self.top_labels :]
            if i == 1:
                facing, far = before.points[words[y], -s, 1], before.points[words[y], s, 1]
                if facing.top and facing.strong() == 0:
                    point.in_star -= ONE
                elif facing.top and far.strong() == 0:
                    point.in_star += ONE
                point.out += facing.per_update(facing.in_star)
                point.in_ += facing.per_update(facing.out)
        return parse


@dataclass(eq=False)
class Bracket:
    start: int
    end: int | None = None
    wrapped: bool = False


class Parse:
    """The `links`, `events` and `spans` of a sentence. `stops` are the positions after a stop."""

    def __init__(self, lexicon, words, stops=()):
        self.lexicon, self.words, self.stops = lexicon, words, stops
        self.links, self.events = [], []
        self.outgoing, self.incoming = defaultdict(list), {}
        self.wall, self.used = {}, defaultdict(int)
        self.violation = None
        self.stack, self.brackets, self.own = [], [], {}
        for k in range(len(words)):
            if k > 0 and k not in stops:
                self.link_adjacent(k)
                self.link_distant(k)
            self.queue_left(k)
            self.queue_right(k)
            self.update_brackets(k)
        self.queue_right(len(words))
        spans = [(bracket.start, bracket.end or len(words)) for bracket in self.brackets]
        self.spans = []
        for start, end in sorted([*spans, (0, len(words))], key=lambda span: (span[0], -span[1])):
            # The one departure from the original, which prints words twice where brackets cross.
            if not any(start < earlier_end < end for _, earlier_end in self.spans):
                self.spans.append((start, end))

    # Links

    def reach(self, x, s):
        links = self.outgoing[x, s]
        return self.reach(links[-1].head, s) if links else x

    def reach0(self, x, s):
        links = [link for link in self.outgoing[x, s] if link.depth == 0]
        return self.reach(links[-1].head, s) if links else x

    def first(self, x, y):
        """The depth with which the path from x to y begins, if there is one."""
        s = side(x, y)
        if not is_beyond(y, self.reach0(x, s), s):
            return 0
        return None if is_beyond(y, self.reach(x, s), s) else 1

    def next(self, x, s):
        """The one word that x may link to next, and the least depth allowed."""
        y = self.reach(x, s) + s
        least = self.outgoing[x, s][-1].depth if self.outgoing[x, s] else 0
        if (x, s) in self.incoming and is_beyond(y, self.incoming[x, s].base, s):
            least = 1
        if self.wall.get((x, s)) is not None and is_beyond(y, self.wall[x, s], s):
            least = inf
        return y, least

    def leftward_from(self, x):
        for link in self.outgoing[x, L]:
            yield link.head
            yield from self.leftward_from(link.head)

    def add(self, x, y, depth, point=None):
        s, link = side(x, y), Link(x, y, depth)
        assert (y, -s) not in self.incoming
        self.links.append(link)
        self.outgoing[x, s].append(link)
        self.incoming[y, -s] = link
        if point:
            self.used[x, s] = max(self.used[x, s], point)
        if depth == 1:
            for z in self.leftward_from(x):
                self.wall.setdefault((z, R), x)
        if s == R:
            self.wall[y, L] = x if depth == 1 else self.wall.get((x, L))
            self.violation = None
            return
        r = self.reach(x, L)
        if self.violation and r <= self.violation.position:
            self.violation = None
        cut, old = self.incoming.get((r, L)), self.violation
        if (
            cut
            and self.reach(cut.base, R) < x
            and (not old or (cut.base, -cut.depth) > (old.position, -old.depth))
        ):
            self.violation = Violation(cut.base, cut.depth)

    def forward_candidates(self, k):
        p, violation = k - 1, self.violation
        while (k, L) not in self.incoming and (p, L) in self.incoming:
            p = self.incoming[p, L].base
            if any(link.head < p for link in self.outgoing[k, L]):
                continue
            if violation and p < violation.position:
                continue
            y, least = self.next(p, R)
            assert y == k
            depths = {depth for depth in (0, 1) if depth >= least}
            if self.first(k, p) is not None:
                depths &= {self.first(k, p)}
            if violation and p == violation.position:
                depths &= {violation.depth}
            yield Candidate(p, k, frozenset(depths))

    def backward_candidates(self, k):
        h, least = self.next(k, L)
        if 0 <= h < k - 1:
            depths = {depth for depth in (0, 1) if depth >= least}
            if self.first(h, k) is not None:
                depths &= {self.first(h, k)}
            link = self.incoming.get((k, L))
            if link and (link.depth == 1 or self.reach(h, L) <= link.base <= self.reach(h, R)):
                depths &= {link.depth}
            if self.violation:
                depths &= {self.outgoing[k, L][-1].depth}
            yield Candidate(k, h, frozenset(depths))

    # Weights

    def match(self, x, y):
        s = side(x, y)
        offer, unused = self.lexicon.offer(self.words[y], -s), self.used[x, s] + 1
        matches, bound = [], ZERO
        for i in range(1, unused + 1):
            point = self.lexicon.points[self.words[x], s, i]
            scores = {
                label: min(share, offer.get(label, ZERO))
                for label in point.top
                if (share := point.per_update(point.strengths[label]))
                > point.per_update(point.stop)
            }
            best = max(scores.values(), default=ZERO)
            bound = max(bound, best)
            winners = [label for label in scores if scores[label] == best]
            if best > 0 and len(winners) == 1:
                matches.append(Match(best, winners[0], i))
        chosen = max(matches, key=lambda m: (m.point == unused, m.score, -m.point), default=Match())
        return chosen._replace(bound=bound)

    def weights(self, matches):
        """From each word's match, the weight of the link from each word, and the depth."""
        p, k = sorted(matches)
        x, other = (p, k) if matches[p].score > matches[k].score else (k, p)
        score = matches[x].score
        if score == 0:
            return {p: ZERO, k: ZERO}, 0
        kind, word = matches[x].label
        a, b = (x, other) if kind == "c" else (other, x)
        point = self.lexicon.points[word, side(a, b), 1]
        from_a = min(score, point.per_update(point.out))
        if point.in_ <= 0 and abs(point.in_star) >= abs(point.in_):
            from_b = min(score, point.per_update(point.in_star))
        else:
            from_b = min(score, point.per_update(point.in_))
        depth = int(from_a <= 0 and point.in_star < 0 and point.in_ > 0)
        if from_a <= 0 and from_b <= 0:
            from_b = matches[b].score
            if from_a == 0:
                from_a = matches[a].bound
        return {a: max(from_a, ZERO), b: max(from_b, ZERO)}, depth

    def weigh(self, candidate):
        base, head, depths = candidate
        own = self.match(base, head)
        other = self.match(head, base) if own.score == 0 else Match()
        weights, depth = self.weights({base: own, head: other})
        return Weighing(weights[base] if depth in depths else ZERO, depth, own.point)

    # Reading word k

    def link_adjacent(self, k):
        matches = {k - 1: self.match(k - 1, k), k: self.match(k, k - 1)}
        weights, depth = self.weights(matches)
        for base, head in (k - 1, k), (k, k - 1):
            if weights[base] > 0:
                self.add(base, head, depth, matches[base].point)

    def link_distant(self, k):
        weighed = {}
        while True:
            listed = [*self.forward_candidates(k), *self.backward_candidates(k)]
            weighed = {c: weighed.get(c) or self.weigh(c) for c in listed if c.depths}
            if best := self.choose(k, weighed):
                self.add(best.base, best.head, weighed[best].depth, weighed[best].point)
            elif self.violation:
                forced = max(weighed, key=self.keenness)
                self.add(forced.base, forced.head, min(forced.depths))
            else:
                return

    def choose(self, k, weighed):
        best, heaviest, seen_fresh = None, ZERO, False
        for candidate, (weight, _, point) in weighed.items():
            if weight <= 0:
                continue
            base, head, _ = candidate
            fresh = not (point and point <= self.used[base, side(base, head)])
            if fresh and not seen_fresh:
                wins = True
            elif head == k:
                wins = weight > heaviest
            else:
                wins = fresh == seen_fresh and (
                    weight > heaviest or (weight == heaviest and head > best.base)
                )
            if wins:
                best, heaviest, seen_fresh = candidate, weight, seen_fresh or fresh
        return best

    def keenness(self, candidate):
        base, head, _ = candidate
        point = self.lexicon.points[self.words[base], side(base, head), 1]
        return point.strong(), point.peak(), -abs(head - base), head > base

    # Learning events

    def queue_left(self, k):
        if k == 0 or k in self.stops:
            self.events.append((k, L, 1, BOUNDARY))
            return
        links, used = self.outgoing[k, L], self.used[k, L]
        for i, link in enumerate(links[: used + 1], 1):
            self.events.append((k, L, i, link.head))
        if len(links) <= used:
            y, least = self.next(k, L)
            self.events.append((k, L, len(links) + 1, BOUNDARY if y < 0 or least == inf else y))

    def queue_right(self, k):
        p = k - 1
        while p >= 0:
            links_to_k = any(link.head == k for link in self.outgoing[p, R])
            i = len(self.outgoing[p, R]) + (not links_to_k)
            if i <= self.used[p, R] + 1:
                is_boundary = k == len(self.words) or (p == k - 1 and k in self.stops)
                self.events.append((p, R, i, BOUNDARY if is_boundary else k))
            if links_to_k or (p, L) not in self.incoming:
                return
            p = self.incoming[p, L].base

    # Brackets

    def new_bracket(self, start):
        self.brackets.append(Bracket(start))
        return self.brackets[-1]

    def update_brackets(self, k):
        stack, own, link = self.stack, self.own, self.incoming.get((k, L))
        while stack and (
            not link
            or stack[-1].start > link.base
            or (link.depth == 1 and stack[-1] is own[link.base])
        ):
            stack.pop().end = k
        if link and link.depth == 1 and not own[link.base].wrapped:
            own[link.base].wrapped = True
            stack.append(self.new_bracket(own[link.base].start))

        heads = [link.head for link in self.outgoing[k, L] if link.depth == 0]
        if heads and own[heads[-1]] in stack:
            own[k] = stack.pop()
            assert own[k] is own[heads[-1]]
        else:
            own[k] = self.new_bracket(self.reach0(k, L))
        has_deep_link = any(link.depth == 1 for link in self.outgoing[k, L])
        if has_deep_link and (not stack or stack[-1].start != self.reach(k, L)):
            stack.append(self.new_bracket(self.reach(k, L)))
            own[k].wrapped = True
        stack.append(own[k])
