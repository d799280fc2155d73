r"""A table of scores as a booktabs tabular. It goes into a paper by \input."""

import math
import re
import unicodedata

from semcomm.reports.score_tables import Cell, ScoreTable
from semcomm.reports.summary import flags_in

POINTS_PER_INCH = 72.27
# Widths in points, in \footnotesize at its largest: a letter, a digit, and the gap between columns.
LETTER, DIGIT, SMALL_DIGIT, GAP = 4.9, 4.7, 3.6, 4
NARROWEST_NAME = 60
FLAG_MARKS = (r"\dagger", r"\ddagger", r"\ast", r"\diamond", r"\circ", r"\bullet", r"\star")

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
    return re.sub(r"^[-+]", r"$\g<0>$", escape(text))


def _cell(cell: Cell, marks: dict[str, str], is_stacked: bool) -> str:
    signs = "".join(marks[flag] for flag in _flags([cell]))
    text = (_number(cell.value) or "--") + f"$^{{{signs}}}$" * bool(signs)
    if not cell.below:
        return text
    above = cell.above.replace("∞", r"\infty").replace(",", "{,}")
    below = cell.below.replace(",", "{,}")
    band = rf"$\pm${cell.below}" if below == above else rf"$^{{+{above}}}_{{-{below}}}$"
    return text + (r"\newline" if is_stacked else r"\,") + rf"{{\tiny{band}}}"


def _flags(cells: list[Cell]) -> list[str]:
    """Worst first. A table of differences marks its other pairings in the same way."""
    texts = [cell.flag for cell in cells]
    return flags_in(texts) or list(dict.fromkeys(filter(None, texts)))


def _widths(table: ScoreTable) -> tuple[float, float]:
    """Of a column, with each band beside its value, and beneath it."""
    cells = table.cells
    value = max(
        DIGIT * (len(c.value) - 0.4 + 0.6 * (c.value[:1] in "+-≥") + len(_flags([c])))
        for c in cells
    )
    band = max(
        SMALL_DIGIT * (max(len(c.below), len(c.above)) + (1.3 if c.below == c.above else 1.7))
        for c in cells
    ) * any(c.below for c in cells)
    heading = max(map(len, table.columns)) * DIGIT
    return max(value + band + 2, heading), max(value, band, heading)


def _tabular(
    table: ScoreTable, places: range, widths: tuple[float, float], is_stacked: bool
) -> list[str]:
    marks = dict(zip(_flags(table.cells), FLAG_MARKS, strict=False))
    (name, column), count = widths, len(places)
    whole = name + count * (column + GAP)

    def across(text: str) -> str:
        return rf"\multicolumn{{{count + 1}}}{{@{{}}p{{{whole:.0f}pt}}@{{}}}}{{{text}}} \\"

    def row(first: str, others: list[str]) -> str:
        return " & ".join([rf"\raggedright {first}", *others]) + r" \\"

    title = _text(table.title) + f" at {_text(table.axis)}" * bool(table.axis)
    lines = [
        rf"\begin{{tabular}}{{@{{}}p{{{name:.0f}pt}}*{{{count}}}{{p{{{column:.1f}pt}}}}@{{}}}}",
        r"\toprule",
        across(title),
        row("System", [_number(table.columns[place]) for place in places]),
    ]
    for condition, systems in table.sections.items():
        lines += [r"\midrule", across(rf"\emph{{{_text(condition)}}}")]
        lines += [
            row(_text(system), [_cell(line[place], marks, is_stacked) for place in places])
            + r" \addlinespace[2pt]" * is_stacked
            for system, line in systems.items()
        ]
    lines.append(r"\bottomrule")
    notes = [*map(_text, table.notes), *(f"$^{m}${_text(flag)}." for flag, m in marks.items())]
    if notes and places.stop == len(table.columns):
        lines.append(across(r"\scriptsize " + " ".join(notes).replace(" \\%", r"\,\%")))
    return [*lines, r"\end{tabular}\par"]


def as_latex(tables: list[ScoreTable], inches: float) -> str:
    """No wider than `inches`: intervals move beneath values, then columns to a new block."""
    width, blocks = inches * POINTS_PER_INCH - 2, []
    for table in tables:
        longest = LETTER * max(len(name) for lines in table.sections.values() for name in lines)
        (beside, beneath), count = _widths(table), len(table.columns)
        is_stacked = count * (beside + GAP) + min(longest, width / 3) > width
        column = beneath if is_stacked else beside
        room = max(1, int((width - min(longest, NARROWEST_NAME)) / (column + GAP)))
        step = math.ceil(count / math.ceil(count / room))
        left = width - step * (column + GAP)
        name = math.floor(min(left, max(longest, left - width / 4)))
        for start in range(0, count, step):
            places = range(start, min(count, start + step))
            blocks.append("\n".join(_tabular(table, places, (name, column), is_stacked)))
    opening = rf"\begingroup\footnotesize\setlength{{\tabcolsep}}{{{GAP / 2:g}pt}}"
    body = "\n\\medskip\n".join(f"\\noindent\n{block}" for block in blocks)
    return f"% Needs \\usepackage{{booktabs}}.\n{opening}\n{body}\n\\endgroup\n"
