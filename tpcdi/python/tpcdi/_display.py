"""The first rows of a result, as text and as HTML."""

import html

from ._types import NUMBER, Column

SHOWN_ROWS = 20
SHOWN_CHARACTERS = 80


def _cell(text: str) -> str:
    text = text if len(text) <= SHOWN_CHARACTERS else text[: SHOWN_CHARACTERS - 1] + "…"
    # A terminal would obey control characters.
    return "".join(it if it.isprintable() else ascii(it)[1:-1] for it in text)


def _footer(rows: list[list[str]]) -> str:
    if len(rows) > SHOWN_ROWS:
        return f"The first {SHOWN_ROWS} rows"
    return "1 row" if len(rows) == 1 else f"{len(rows)} rows"


def as_text(columns: list[Column], rows: list[list[str]]) -> str:
    head = [[column.name for column in columns], [column.type_code.lower() for column in columns]]
    lines = [[_cell(text) for text in row] for row in head + rows[:SHOWN_ROWS]]
    widths = [max(map(len, cells)) for cells in zip(*lines)]
    lines.insert(len(head), ["-" * width for width in widths])
    pads = [str.rjust if column.type_code == NUMBER else str.ljust for column in columns]
    padded = ("  ".join(pad(text, width) for pad, text, width in zip(pads, line, widths)).rstrip() for line in lines)
    return "\n".join([*padded, _footer(rows)])


def as_html(columns: list[Column], rows: list[list[str]]) -> str:
    def escaped(text: str) -> str:
        return html.escape(_cell(text))

    head = "".join(f"<th>{escaped(it.name)}<br><small>{escaped(it.type_code.lower())}</small></th>" for it in columns)
    body = "".join("<tr>" + "".join(f"<td>{escaped(it)}</td>" for it in row) + "</tr>" for row in rows[:SHOWN_ROWS])
    # The classes keep a notebook from reading the text between two dollar signs as a formula.
    table = f'<table class="tex2jax_ignore mathjax_ignore"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
    return f"{table}<p>{_footer(rows)}</p>"
