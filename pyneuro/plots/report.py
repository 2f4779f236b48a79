"""One self-contained HTML page about a table model."""

import base64
import io
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

from pyneuro import __version__
from pyneuro._base.extras import import_extra
from pyneuro._base.files import PathLike, write_atomically
from pyneuro.plots import outcomes, training
from pyneuro.tables import TableWarning, scores

if TYPE_CHECKING:
    from pyneuro.tables.network import Holdout, TableNetwork

_MOST_COLUMNS, _MOST_PLOTTED_TARGETS = 500, 12
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 68rem;
       margin: 2rem auto; padding: 0 1.25rem; overflow-wrap: break-word }
h1 { font-size: 1.7rem; margin-bottom: 0 }
h2 { font-size: 1.25rem; margin-top: 2rem; border-bottom: 1px solid #d5dae1 }
.quiet, figcaption { color: #566070 }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .2rem 1.6rem .2rem 0; border-bottom: 1px solid #e8ebef }
.warning { background: #fff4dc; border-left: 4px solid #d98e04; padding: .5rem .8rem }
.plots { display: grid; gap: 1.5rem 2rem; margin-top: 1.5rem;
         grid-template-columns: repeat(auto-fill, minmax(min(26rem, 100%), 1fr)) }
figure { margin: 0; break-inside: avoid }
figcaption { font-size: .9rem }
figcaption b { color: #1c2430 }
img { width: 100% }
pre { font-size: .85rem; overflow-x: auto }
"""


def _tag(name: str, text: Any, kind: str = "") -> str:
    """The only way that a user's text reaches the page."""
    return f"<{name}{f' class={kind}' if kind else ''}>{escape(str(text))}</{name}>"


def _table(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> str:
    lines = ["".join(_tag("th", cell) for cell in header)]
    lines += ["".join(_tag("td", "" if cell is None else cell) for cell in row) for row in rows]
    return f"<div class=wide><table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table></div>"


def _figure(title: str, caption: str, draw: Callable[..., Any], *data: Any, **options: Any) -> str:
    # SVG leaves the fonts to the browser, which has them for any script. In an <img> nothing runs.
    figure = import_extra("matplotlib.figure", "plot").Figure((5.6, 3.9), layout="constrained")
    picture, style = (
        io.BytesIO(),
        {"svg.fonttype": "none", "svg.hashsalt": "", "text.usetex": False},
    )
    with import_extra("matplotlib", "plot").rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently|constrained_layout")
        draw(*data, ax=figure.subplots(), **options)
        figure.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
    svg = re.sub(rb"[\x00-\x08\x0b-\x1f]", b"", picture.getvalue())  # which XML does not allow
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    return (
        f"<figure><figcaption>{_tag('b', title)} {escape(caption)}</figcaption>"
        f'<img alt="{escape(title)}" src="{source}"></figure>'
    )


def _plots(holdout: "Holdout", target: Any) -> list[str]:
    model, rows = holdout.model, holdout.rows
    classes = "accuracy" in holdout.scores[target]["model"]
    pairs = model.actual_and_predicted(rows, target)
    figures = [
        _figure(
            "Predicted against actual.",
            "The diagonal is right.",
            outcomes.predicted_against_actual,
            pairs["actual"],
            pairs["predicted"],
            classes=classes,
        ),
        _figure(
            "Importance.",
            "How much worse the model gets without each column.",
            outcomes.importance,
            model.importance(rows, target),
        ),
        _figure(
            "Favours.",
            "The values that move the prediction most, and which way.",
            outcomes.favours,
            model.favours(rows, target),
        ),
    ]
    if classes:
        state = pairs["actual"].value_counts().sort_index(key=lambda i: i.map(str))[::-1].idxmin()
        caption = "The cases found by taking the likeliest rows first."
        figures.append(
            _figure("Lift.", caption, outcomes.lift, model.lift(rows, target, state=state))
        )
    return figures


def write_report(
    model: "TableNetwork", holdout: "Holdout", path: PathLike, *, title: str = "Table model"
) -> None:
    """Write a page with the data as `model` understood it, the held-out scores, and the plots.

    It needs no other file and has no script. It shows the columns' ranges and commonest states,
    and up to 3,000 held-out values of each continuous target.
    """
    body = [
        _tag("h1", title),
        _tag(
            "p",
            f"{model.n_rows_:,} rows and {len(model.columns_):,} columns. The scores and plots are "
            f"from {len(holdout.rows):,} rows held out {model.split_}. The saved model is then "
            "trained on all rows.",
            "quiet",
        ),
        *(_tag("p", warning, "warning") for warning in model.warnings_),
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", TableWarning)
        for n, (target, found) in enumerate(holdout.scores.items()):
            header = [
                f"{found['rows']:,} held-out rows",
                "model",
                f"baseline ({found['baseline_is']})",
            ]
            body += [_tag("h2", f"Predicting {target}"), _table(header, scores.as_rows(found))]
            if n < _MOST_PLOTTED_TARGETS:
                body.append(f"<div class=plots>{''.join(_plots(holdout, target))}</div>")

    columns = model.columns_
    body += [_tag("h2", "The data, as it was understood"), *(_tag("p", n) for n in model.notes_)]
    body.append(_table(list(columns[0]), (column.values() for column in columns[:_MOST_COLUMNS])))
    if len(columns) > _MOST_COLUMNS:
        body.append(_tag("p", f"And {len(columns) - _MOST_COLUMNS:,} more columns.", "quiet"))
    body += [_tag("h2", "Training"), _tag("pre", model.summary())]
    if training.curves_of(model):
        caption = "The loss after each iteration."
        figure = _figure("Learning.", caption, training.learning_curves, model)
        body.append(f"<div class=plots>{figure}</div>")
    body.append(_tag("p", f"Made by pyneuro {__version__}.", "quiet"))
    head = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        _tag("title", title),
        f"<style>{_STYLE}</style>",
    ]
    write_atomically(path, "\n".join([*head, *body, "</html>\n"]).encode(errors="replace"))
