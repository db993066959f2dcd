"""Eight sentences, small enough to follow by hand. All values are the original program's."""

import pytest

from tests.helpers import make_parser, sentence
from tests.parsers.ccl import oracle
from tests.parsers.ccl.views import fast_links, fast_points, plain_points, without_marks

# A sentence, and the links and brackets found while learning from it.
LEARNT = [
    ("yes , it sleeps", "", "((yes) (it) (sleeps))"),
    ("a dog sees the cat", "", "((a) (dog) (sees) (the) (cat))"),
    ("the dog sees the cat", "1>2 2>1 2>3 3>2 3>4 4>3", "((the) (dog sees the cat))"),
    ("it sees it", "", "((it) (sees) (it))"),
    ("it sees it", "", "((it) (sees) (it))"),
    ("the dog sees the cat", "0>1 1>0 1>2 2>1 2>3 3>2 4>3", "(((the dog sees the) cat))"),
    ("the cat sleeps", "1>0", "(((the) cat) (sleeps))"),
    ("it sees the dog", "1>2 3>2 3>1", "((it) ((sees (the)) dog))"),
]
# The same with the lexicon fixed. `>>` is a link of depth 1.
PARSED = [
    ("the dog sees the cat", "1>0 1>>2 2>3 4>3 4>2 4>1", "(((((the) dog) (sees (the))) cat))"),
    ("it sees the dog", "0>1 1>2 3>2 3>1 3>0", "(((it (sees (the))) dog))"),
    ("the dog sleeps", "1>0 1>2", "(((the) dog (sleeps)))"),
    ("yes , the cat sleeps", "2>1 3>2", "((yes) (((the) cat) sleeps))"),
    ("the fox sleeps", "", "((the) (fox) (sleeps))"),
]
# Word, point, updates, stops, In*, Out, In, and the top list.
LEXICON = """\
a L1 1 1 0 0 0
a R1 1 0 0 0 0 n:dog 1
cat L1 4 0 0 0.7333 0 n:the 4 c:cat 2.3667 c:dog 0.7333 n:a 0.6333
cat L2 3 2 0 0 0 n:the 1 c:cat 1
cat R1 4 3 1 0 0 n:sleeps 1 c:it 1
dog L1 4 0 1 0.8333 0 n:the 3 c:cat 2.4167 n:a 1.6019 c:dog 0.6852
dog L2 1 0 0 0 0 n:sees 1 c:the 0.6667
dog R1 4 1 0 0 0 n:sees 3 c:dog 1.5833 c:it 0.5 n:sleeps 0.3333
dog R2 2 1 0 0 0 n:cat 1 c:the 1
it L1 6 4 0 0 0 n:sees 2 c:the 1.6667
it R1 6 2 0 0.3333 0 n:sees 3 c:dog 2.3333 n:sleeps 1.6 c:it 0.7333
sees L1 6 0 -1 0 0.0667 n:dog 3.6667 n:it 3 c:sees 2 c:sleeps 1.6
sees L2 2 1 0 0 0 n:the 1 c:cat 1
sees R1 6 0 -2 0 -0.0417 n:the 4.3333 c:sees 2.5 n:it 2
sees R2 3 1 0 0 0 c:the 1.6667 n:cat 1.5556 n:dog 1 c:a 0.4444
sleeps L1 2 0 0 0 0 n:cat 1 n:it 1
sleeps R1 2 2 0 0 0
the L1 7 3 0 -0.45 0 n:sees 4 c:the 2.25
the L2 2 1 0 0 0 n:the 1 c:cat 1
the R1 7 0 3 0 0.2222 n:cat 5.0556 c:the 4.1667 n:dog 3.1111 c:a 2.0556
the R2 2 1 0 0 0 n:cat 1 c:the 1
yes L1 1 1 0 0 0
yes R1 1 1 0 0 0
"""


def written_links(links):
    return [f"{base}{'>' * (depth + 1)}{head}" for base, head, depth in links]


def written_brackets(words, spans):
    parts = list(words)
    for start, end in spans:
        parts[start] = "(" + parts[start]
        parts[end - 1] += ")"
    return " ".join(parts)


def written_lexicon(points):
    lines = []
    for (word, side, number), (sums, top) in sorted(points.items()):
        parts = [word, f"{'L' if side == oracle.L else 'R'}{number}"]
        parts += [f"{round(value, 4):g}" for value in sums]
        parts += [f"{kind}:{other} {round(value, 4):g}" for (kind, other), value in top]
        lines.append(" ".join(parts) + "\n")
    return "".join(lines)


def trained(lines):
    parser = make_parser("ccl")
    parser.train([sentence(text) for text, _, _ in lines], [])
    return parser


def test_the_oracle():
    lexicon = oracle.Lexicon()
    for number, (text, links, brackets) in enumerate(LEARNT + PARSED):
        words, stops = without_marks(text.split())
        is_learnt = number < len(LEARNT)
        parse = lexicon.learn(words, stops) if is_learnt else oracle.Parse(lexicon, words, stops)
        assert written_links(parse.links) == links.split()
        assert written_brackets(words, parse.spans) == brackets
    assert written_lexicon(plain_points(lexicon)) == LEXICON


@pytest.mark.parametrize("number", range(len(LEARNT + PARSED)))
def test_links_and_brackets(number):
    text, links, brackets = (LEARNT + PARSED)[number]
    parser = trained(LEARNT[:number])
    assert set(written_links(fast_links(parser, text.split()))) == set(links.split())
    [tree] = parser.parse([sentence(text)])
    tree = tree.keeping([word != "," for word in tree.words])
    assert written_brackets(tree.words, tree.spans()) == brackets


def test_lexicon():
    assert written_lexicon(fast_points(trained(LEARNT))) == LEXICON
