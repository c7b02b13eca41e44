"""The small tables that a notebook shows for a tensor or a result. All text is escaped."""

from collections.abc import Mapping, Sequence
from typing import Any

_MOST_ROWS = 30


def _cell(value: Any) -> str:
    from html import escape  # only notebooks need it, and it slows every start

    text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    # Jupyter would typeset the text between two dollar signs of one element.
    return escape(text).replace("$", "<span>$</span>")


def html_table(title: str, rows: Sequence[Mapping[str, Any]], keys: Sequence[str]) -> str:
    """The title may have several lines. A column that is empty throughout is left out."""
    heading = f'<pre style="white-space: pre-wrap">{_cell(title)}</pre>'
    if not rows:
        return heading
    shown = rows[:_MOST_ROWS]
    keys = [key for key in keys if any(row[key] is not None for row in shown)]
    lines = ["".join(f"<th>{_cell(key)}</th>" for key in keys)]
    lines += ["".join(f"<td>{_cell(row[key])}</td>" for key in keys) for row in shown]
    more = f"<p>and {len(rows) - len(shown):,} more rows</p>" if len(rows) > len(shown) else ""
    return f"{heading}<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>{more}"
