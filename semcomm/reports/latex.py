r"""A grid as a booktabs tabular. It needs no other package, and goes into a paper by \input."""

import math
import re
import unicodedata

from semcomm.reports.grids import Cell, Grid

POINTS_PER_INCH = 72.27
# Widths in points, in \footnotesize at its largest: a letter, a digit, and the gap between columns.
LETTER, DIGIT, SMALL_DIGIT, GAP = 4.9, 4.7, 3.6, 4
NARROWEST_NAME = 60
FLAG_MARKS = (r"\dagger", r"\ddagger", r"\ast", r"\diamond", r"\circ", r"\bullet")

SIGNS = {sign: f"\\{sign}" for sign in "#%&_"} | {
    "$": r"$\$$",
    "{": r"$\{$",
    "}": r"$\}$",
    "\\": r"$\backslash$",
    "~": r"$\sim$",
    "^": r"\^{}",
    '"': "''",
    "`": "{`}",
    "[": "{[}",  # after a line break, these two would be read as its arguments
    "*": "{*}",
}
SIGNS |= {sign: f"${sign}$" for sign in "<>|"}
SIGNS |= {"–": "--", "—": "---", "‘": "{`}", "’": "'", "“": "{``}", "”": "''", "…": r"\dots{}"}
SIGNS |= {"−": "$-$", "°": r"$^\circ$", "²": "$^2$", "³": "$^3$", "µ": r"$\mu$", "ı": r"\i{}"}
SIGNS |= {
    sign: f"$\\{name}$"
    for sign, name in zip("±×·≤≥≈→∞", "pm times cdot leq geq approx to infty".split(), strict=True)  # noqa: SIM905
}
SIGNS |= {
    letter: f"\\{name}{{}}"
    for letter, name in zip("ßøØæÆœŒłŁ", "ss o O ae AE oe OE l L".split(), strict=True)  # noqa: SIM905
}
for _letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ":
    _name = unicodedata.name(_letter).split()[-1].lower().replace("lamda", "lambda")
    SIGNS[_letter] = f"$\\{_name.capitalize() if _letter.isupper() else _name}$"
ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)


def _character(sign: str) -> str:
    if sign in SIGNS or sign.isascii():
        return SIGNS.get(sign, sign) if sign.isprintable() else " "
    letter, *marks = list(unicodedata.normalize("NFD", sign))
    is_latin = letter.isascii() and letter.isalpha()
    if is_latin and len(marks) == 1 and marks[0] in ACCENTS:
        return f"\\{ACCENTS[marks[0]]}{{{letter}}}"
    # XeLaTeX and LuaLaTeX, which have \Uchar, take any script. pdfLaTeX's default fonts don't.
    plain = letter if is_latin else rf"{{\tiny U+{ord(sign):04X}}}\allowbreak"
    return rf"\ifdefined\Uchar {sign}\else {plain}\fi{{}}" if sign.isprintable() else " "


def escape(text: str) -> str:
    r"""
    >>> print(escape("Zoë & λ_1, 5%"))
    Zo\"{e} \& $\lambda$\_1, 5\%
    """
    pieces = re.split("(?<=-)(?=-)", unicodedata.normalize("NFC", text))  # -- would become a dash
    return "{}".join("".join(map(_character, piece)) for piece in pieces)


def _text(text: str) -> str:
    """A long name may break after its punctuation."""
    pieces = re.split(r"(?<=[_/=])(?=\S)", text) if len(text) > 16 else [text]
    return r"\allowbreak{}".join(map(escape, pieces)).replace("Es/N0", "$E_s/N_0$")


def _number(text: str) -> str:
    return re.sub(r"^[-+]", r"$\g<0>$", text)


def _cell(cell: Cell, marks: dict[str, str], is_stacked: bool) -> str:
    text = (_number(cell.value) or "--") + (f"$^{marks[cell.flag]}$" if cell.flag else "")
    if not cell.interval:
        return text
    return text + (r"\newline" if is_stacked else r"\,") + rf"{{\tiny$\pm${cell.interval}}}"


def _widths(grid: Grid) -> tuple[float, float]:
    """Of a column, with each interval beside its value, and beneath it."""
    cells = [c for lines in grid.sections.values() for line in lines.values() for c in line]
    value = max(
        DIGIT * (len(c.value) - 0.4 + 0.6 * (c.value[:1] in "+-") + bool(c.flag)) for c in cells
    )
    interval = max(SMALL_DIGIT * (len(c.interval) + 1.3) * bool(c.interval) for c in cells)
    heading = max(map(len, grid.columns)) * DIGIT
    return max(value + interval + 2, heading), max(value, interval, heading)


def _tabular(grid: Grid, places: range, widths: tuple[float, float], is_stacked: bool) -> list[str]:
    cells = [c for lines in grid.sections.values() for line in lines.values() for c in line]
    flags = dict.fromkeys(cell.flag for cell in cells if cell.flag)
    marks = {flag: FLAG_MARKS[n % len(FLAG_MARKS)] for n, flag in enumerate(flags)}
    (name, column), count = widths, len(places)
    whole = name + count * (column + GAP)

    def across(text: str) -> str:
        return rf"\multicolumn{{{count + 1}}}{{@{{}}p{{{whole:.0f}pt}}@{{}}}}{{{text}}} \\"

    def row(first: str, others: list[str]) -> str:
        return " & ".join([rf"\raggedright {first}", *others]) + r" \\"

    title = _text(grid.title) + f" at {_text(grid.axis)}" * bool(grid.axis)
    lines = [
        rf"\begin{{tabular}}{{@{{}}p{{{name:.0f}pt}}*{{{count}}}{{p{{{column:.1f}pt}}}}@{{}}}}",
        r"\toprule",
        across(title),
        row("System", [_number(escape(grid.columns[place])) for place in places]),
    ]
    for condition, systems in grid.sections.items():
        lines += [r"\midrule", across(rf"\emph{{{_text(condition)}}}")]
        lines += [
            row(_text(system), [_cell(line[place], marks, is_stacked) for place in places])
            + r" \addlinespace[2pt]" * is_stacked
            for system, line in systems.items()
        ]
    lines.append(r"\bottomrule")
    notes = [*map(_text, grid.notes), *(f"$^{m}${_text(flag)}." for flag, m in marks.items())]
    if notes and places.stop == len(grid.columns):
        lines.append(across(r"\scriptsize " + " ".join(notes).replace(" \\%", r"\,\%")))
    return [*lines, r"\end{tabular}\par"]


def as_latex(grids: list[Grid], inches: float) -> str:
    """No wider than `inches`: intervals move beneath values, then columns to a new block."""
    width, blocks = inches * POINTS_PER_INCH - 2, []
    for grid in grids:
        longest = LETTER * max(len(name) for lines in grid.sections.values() for name in lines)
        (beside, beneath), count = _widths(grid), len(grid.columns)
        is_stacked = count * (beside + GAP) + min(longest, width / 3) > width
        column = beneath if is_stacked else beside
        room = max(1, int((width - min(longest, NARROWEST_NAME)) / (column + GAP)))
        step = math.ceil(count / math.ceil(count / room))
        left = width - step * (column + GAP)
        name = math.floor(min(left, max(longest, left - width / 4)))
        for start in range(0, count, step):
            places = range(start, min(count, start + step))
            blocks.append("\n".join(_tabular(grid, places, (name, column), is_stacked)))
    opening = rf"\begingroup\footnotesize\setlength{{\tabcolsep}}{{{GAP / 2:g}pt}}"
    body = "\n\\medskip\n".join(f"\\noindent\n{block}" for block in blocks)
    return f"% Needs \\usepackage{{booktabs}}.\n{opening}\n{body}\n\\endgroup\n"
