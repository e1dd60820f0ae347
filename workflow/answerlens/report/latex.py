"""A table as LaTeX that fits the text of an ordinary page, and needs only booktabs.

Columns that repeat become headings inside the table. What is then still too wide, or too long,
continues in a further float under the same number.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence

import pandas as pd

# At \footnotesize in the article class, from 10 to 12 points. Widths are in digits.
LINE, WIDEST_CELL, BETWEEN, MOST_LINES = 77, 26, 2, 34
ESCAPES = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"−": "$-$", "<": "$<$", ">": "$>$", "|": "$|$", "ρ": r"$\rho$", "±": r"$\pm$"}
    | {"“": "``", "”": "''"}
)
FLOAT = r"""\begin{table}
\centering
\setlength{\belowcaptionskip}{4pt}
%s
\footnotesize
\setlength{\tabcolsep}{4pt}
\begin{tabular*}{\linewidth}{@{\extracolsep{\fill}}%s@{}}
\toprule
%s
\bottomrule
\end{tabular*}
\end{table}
"""
# It takes no room in its column, or the last column would get all that is spare.
HEADING = r"\multicolumn{1}{@{}l}{\rlap{\parbox[t]{\linewidth}{\raggedright\itshape %s\strut}}} \\"


def escaped(text: str) -> str:
    return " ".join(text.split()).translate(ESCAPES)


def latex(cells: pd.DataFrame, texts: Sequence[str], caption: str, label: str) -> str:
    """The floats of a table of text. The columns in `texts` hold words, and the others numbers."""
    if cells.empty:
        return "% The table has no rows.\n"
    keys = [name for at, name in enumerate(cells) if set(cells.columns[: at + 1]) <= set(texts)]
    plans = [_plan(cells, keys, 0, keys)]  # of equally good ones, the plainest is taken
    plans += [_plan(cells, keys, depth, list(cells)) for depth in range(max(1, len(keys)))]
    # A heading takes about two lines, and a second panel takes all lines again.
    groups, lifted, panels = min(
        plans, key=lambda plan: len(plan[2]) * (len(cells) + 2 * len(plan[0]))
    )
    floats = [
        ("".join("l" if name in texts else "r" for name in columns), body)
        for columns in panels
        for body in _bodies(groups, lifted, columns)
    ]
    first = rf"\caption{{{escaped(caption)}}}\label{{{label}}}"
    later = r"\addtocounter{table}{-1}\caption[]{(continued)}"
    return "".join(FLOAT % (later if at else first, *each) for at, each in enumerate(floats))


def _plan(
    cells: pd.DataFrame, keys: list[str], depth: int, movable: list[str]
) -> tuple[list[pd.DataFrame], list[str], list[list[str]]]:
    """With the rows grouped by their first keys: the groups, the columns that their headings
    state, and the columns of each panel."""
    groups = [own for _, own in cells.groupby(keys[:depth], sort=False)] if depth else [cells]
    lifted = [name for name in movable if all(own[name].nunique() == 1 for own in groups)]
    if len(lifted) == len(cells.columns):
        lifted = keys[: min(len(keys), len(lifted) - 1)]
    repeated = [name for name in keys if name not in lifted]
    panels = [repeated]
    for name in cells.columns.drop([*lifted, *repeated]):
        wide = sum(_column_width(cells[each]) + BETWEEN for each in [*panels[-1], name]) > LINE
        if wide and panels[-1] != repeated:
            panels.append(repeated)
        panels[-1] = [*panels[-1], name]
    return groups, lifted, panels


def _bodies(groups: list[pd.DataFrame], lifted: list[str], columns: list[str]) -> Iterator[str]:
    """One panel's rows under its header, in pieces that each fit a page."""
    widths = {name: max(_column_width(own[name]) for own in groups) for name in columns}
    names = (textwrap.wrap(name, int(widths[name]), break_long_words=False) for name in columns)
    header = _row([_stacked(lines) for lines in names])
    body, used = [header], 0
    for own in groups:
        about = "; ".join(f"{name}: {own[name].iloc[0]}" for name in lifted if own[name].iloc[0])
        heading = HEADING % _breakable(about)
        for at, row in enumerate(own[columns].itertuples(index=False)):
            if used + (0 if at else min(len(own) + 2, MOST_LINES // 2)) >= MOST_LINES:
                yield "\n".join(body)
                body, used = [header], 0
            if at == 0 or used == 0:
                body += [r"\midrule", heading] if about else [r"\midrule"]
                used += 2 + len(about) // LINE
            body.append(_row(list(map(_cell, row))))
            used += 1 + int(max(map(_width, filter(_wraps, row)), default=0) // WIDEST_CELL)
    yield "\n".join(body)


def _row(cells: list[str]) -> str:
    """After the previous row's end, LaTeX would take a leading bracket or star for an option."""
    return re.sub(r"^[\[*]", r"{\g<0>}", " & ".join(cells)) + r" \\"


def _stacked(lines: list[str]) -> str:
    text = r"\\".join(map(escaped, lines))
    return rf"\shortstack{{{text}}}" if len(lines) > 1 else text


def _cell(text: str) -> str:
    if not _wraps(text):
        return escaped(text)
    width = rf"{WIDEST_CELL / LINE:.2f}\linewidth"
    return rf"\parbox[t]{{{width}}}{{\raggedright {_breakable(text)}\strut}}"


def _breakable(text: str) -> str:
    """A name such as a path may break after its marks."""
    return re.sub(r"(?<=[./_])(?=[a-z])", r"\\allowbreak{}", escaped(text))


def _column_width(column: pd.Series) -> float:
    texts = [*column, *column.name.split()]
    return max(WIDEST_CELL if _wraps(text) else _width(text) for text in texts)


def _wraps(text: str) -> bool:
    """A number stays on one line with its interval."""
    return _width(text) > WIDEST_CELL and not re.fullmatch(r"[\d\s.,+−e\[\]]+", text)


def _width(text: str) -> float:
    return sum(0.6 if c in " .,[]il" else 1.55 if c in "−+mw<" or c.isupper() else 1 for c in text)
