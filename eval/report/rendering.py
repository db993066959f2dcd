"""Filling in a template, with the styles and scripts that make the page work offline."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import jinja2
from markupsafe import Markup

from treebench.eval.figures import pens
from treebench.eval.figures.stamp import BLANK_STAMP

_HERE = Path(__file__).parent


def render_page(
    name: str, marks: Mapping[str, pens.Pen], data: Mapping[str, object], **values: object
) -> str:
    """The page `templates/NAME.html.jinja`, run by `scripts/NAME/`, which sees `data` as `DATA`.

    `marks` are the pens with which the page draws brackets.
    """
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"sort_keys": False}
    scripts = _HERE / "scripts"
    return templates.get_template(f"{name}.html.jinja").render(
        data={
            **data,
            "marks": {mark: pen._asdict() for mark, pen in marks.items()},
            "colours": {"ink": pens.INK, "soft": pens.SOFT, "faint": pens.FAINT},
        },
        styles=_joined((_HERE / "styles").glob("*.css")),
        scripts=_joined([*scripts.glob("*.js"), *scripts.glob(f"{name}/*.js")]),
        STAMP=BLANK_STAMP,
        **values,
    )


def _joined(paths: Iterable[Path]) -> Markup:
    return Markup("\n".join(path.read_text(encoding="utf-8") for path in sorted(paths)))
