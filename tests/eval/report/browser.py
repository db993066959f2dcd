"""Working the report as a reader does, and two invented treebanks with the real ones' quirks."""

from contextlib import contextmanager
from types import SimpleNamespace


def _right_branching(words):
    *firsts, last = (f"(N {word})" for word in words)
    return "".join(f"(X {word} " for word in firsts) + last + ")" * len(firsts)


_LONG = [f"longword{number}" for number in range(140)]
_FILLERS = [f"line {number} goes here" for number in range(5, 251)]
ENGLISH = SimpleNamespace(
    forms=[
        "The wild type Zorblat grew",
        "We do n't heat it",
        "the attack ended",
        " ".join(_LONG),
        *_FILLERS,
    ],
    gold=[
        "(S (NP (N the) (NML (N wild) (N type)) (N [unk])) (N grew))",
        "(S (N we) (VP (N do) (N n't) (VP (N heat) (N it))))",
        "(S (NP (N the) (N attack)) (N ended))",
        _right_branching(_LONG),
        *["(S (NP (N line) (N [num])) (VP (N goes) (N here)))"] * len(_FILLERS),
    ],
    predicted=[
        _right_branching(["the", "wild", "type", "[unk]", "grew"]),
        _right_branching(["we", "do", "n't", "heat", "it"]),
        _right_branching(["the", "attack", "ended"]),
        _right_branching(_LONG),
        *[_right_branching(["line", "[num]", "goes", "here"])] * len(_FILLERS),
    ],
)
JAPANESE = SimpleNamespace(
    forms=["*pro* 雨 だ 。", "犬 は * 、 吠え た の だ 。"],
    gold=[
        "(IP (N *pro*) (VP (N 雨) (N だ)) (PU 。))",
        "(IP (PP (N 犬) (N は)) (N *) (PU 、) (VP (N [unk]) (N た)) (N の) (N だ) (PU 。))",
    ],
    predicted=[
        _right_branching(["*pro*", "雨", "だ", "。"]),
        _right_branching(["犬", "は", "*", "、", "[unk]", "た", "の", "だ", "。"]),
    ],
    # Taking a mark out leaves a bracket twice, and the protocol acl2020 counts both.
    repeating=[
        "(X (N *pro*) (X (X (N 雨) (N だ))) (N 。))",
        _right_branching(["犬", "は", "*", "、", "[unk]", "た", "の", "だ", "。"]),
    ],
)


@contextmanager
def open_page(browser, address):
    with new_tab(browser) as tab, visit(tab, address):
        yield tab


def new_tab(browser):
    tab = browser.new_page(offline=True)
    tab.set_default_timeout(60_000)
    return tab


@contextmanager
def visit(tab, address):
    """Any console message or request for another file fails the test."""
    complaints, requests = [], set()
    listeners = {
        "console": lambda message: complaints.append(message.text),
        "pageerror": lambda error: complaints.append(str(error)),
        "request": lambda request: requests.add(request.url.partition("#")[0]),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.set_viewport_size({"width": 1280, "height": 720})
    tab.emulate_media(color_scheme="light")
    tab.goto("about:blank")  # Or a change of the part after # would load nothing.
    tab.goto(address)
    wait(tab)
    yield
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert tab.evaluate("window.ran") is None
    assert complaints == []
    assert {each for each in requests if not each.startswith("blob:")} == {address.split("#")[0]}


def wait(page):
    page.wait_for_selector("#trees[aria-busy=false]", state="attached")


def choose(page, **labels):
    """From the menus with these identifiers."""
    for menu, label in labels.items():
        page.select_option(f"#{menu}", label=label)
        wait(page)


def column(page, number):
    return page.locator(f"#sentences td:nth-child({number})").all_text_contents()


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def spans(page, selector):
    return sorted(texts(page, f"#drawing {selector} title"))


def shown(page):
    """All that the reader has chosen, and what it gives."""
    wait(page)
    menus = [f"#{each} option:checked" for each in ("view", "metric", "run", "other")]
    return {
        "choices": [*(page.text_content(each) for each in menus), page.input_value("#search")],
        "titles": texts(page, ".view-title"),
        "rows": texts(page, "#rows label:has(:checked)"),
        "listed": column(page, 1)[:20],
        "sentence": [page.input_value("#sentence"), *texts(page, "[aria-current] td:first-child")],
        "verdicts": texts(page, ".verdict"),
    }


def travel(page, move):
    """Go back or forward within the page, and wait until it has noticed."""
    page.evaluate("void (window.moved = new Promise((done) => onhashchange = done))")
    move()
    page.evaluate("window.moved.then(() => null)")
