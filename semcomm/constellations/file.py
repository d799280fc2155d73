"""The user's own constellation, from a table with a row for each point, or from named arrays."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from semcomm.constellations.constellation import MAX_POINTS, Constellation
from semcomm.constellations.shapes import gray_labels, label_bits
from semcomm.errors import UserError, require
from semcomm.samples.binary import Arrays
from semcomm.samples.formats import open_file
from semcomm.samples.names import UNIT
from semcomm.samples.table import Table

PARTS = ("re|real|r", "i|inphase", "q|im|imag|imaginary|quadrature")  # in the order of coordinates
PART = f"({'|'.join(PARTS)})(part)?"
POINTS = r"(points?|symbols?|const|constellation|coord(inate)?s?|levels?|amplitudes?|values?|iq|tx)"
# What a name says that its column holds, without case, punctuation or unit. The first match counts.
ROLES = {
    "probability": r"px?|pr|probs?x?|probabilit(y|ies)|pmf|priors?",
    "weights": r"weights?|counts?",
    "labels": r"(bit|binary|gray)?(labels?|labell?ing|map(ping)?|code(word)?s?|words?)(bits?)?\d*"
    r"|(l|b|lbl|bits?|binary|gray|bitstring|bitpattern)\d*",
    "seed": "seed",
    "remarks": "comments?|notes?|remarks?",
    "coordinates": rf"[xyz]\d*|([xyhvs]|{POINTS})?\d*{PART}\d*|{PART}([xyhvs]|{POINTS})\d*",
    "row numbers": r"index|idx|id|no?|nr|k|number|row|(point|symbol)(index|id|no|number)|unnamed0",
    "unnamed": rf"(var|v|col|column|dim|arr|{POINTS})?\d*",
}
ADVICE = "a table has the columns x1, x2, ... or I and Q, and optionally probability and label"


class Column(NamedTuple):
    """A column of a table, or an array with a row for each point."""

    name: str
    label: str  # as messages call it
    values: np.ndarray  # (points, ·)


def _meaning(name: str) -> tuple[str, str]:
    """The role that a name gives its column, or nothing; and the name as it was understood."""
    for spelling in (name, UNIT.sub("", name)):
        plain = re.sub(r"[\W_]", "", spelling).casefold()
        for role, pattern in ROLES.items():
            if re.fullmatch(pattern, plain):
                return role, plain
    return "", name


def _known_names(names: list[str]) -> int:
    return sum(_meaning(name)[0] not in ("", "unnamed") for name in names)


def _coordinate_order(column: Column) -> tuple[list[str], list[int], int]:
    """By polarisation and number, and real before imaginary, wherever the columns stand."""
    name = _meaning(column.name)[1]
    letters = re.sub(rf"\d|part|{POINTS}", "", name)
    stripped = re.sub(r"^[xyzhvs]|[xyzhvs]$", "", letters)
    part = [bool(re.fullmatch(pattern, stripped)) for pattern in PARTS]
    numbers = list(map(int, re.findall(r"\d+", name)))
    return [letters.replace(stripped, "")], numbers, int(np.argmax(part))


def _is_header(rows: np.ndarray, source: str) -> bool:
    """Whether a first row 0, 1, ... is the header that pandas gives unnamed columns, or a point."""
    rest, is_scalar = rows[1:], rows.shape[1] == 1 and not np.iscomplexobj(rows)
    is_centred = np.abs(rest.mean(0)).max() < 1e-3 * np.abs(rest).max()
    if (rest == rows[0]).all(1).any() or (is_centred and rows.shape[1] > 1):
        return True
    if label_bits(len(rows)) is not None:
        return False
    is_header = label_bits(len(rest)) is not None
    if is_header and is_scalar:  # 0, 1, 2, 3, 4 may be five levels, or a header and four
        is_header = gray_labels(rest) is not None and np.ptp(np.diff(np.sort(rows[:, 0]))) > 1e-9
    require(is_header, f"{source}: the first row may be a point or a header; {ADVICE}")
    return True


def _table_columns(table: Table) -> list[Column]:
    require(table.filled, f"{table.source} holds no points")
    if table.starts_with_numbering and len(table.lines) > 1:
        rows = np.column_stack([table.read(place, labels=False) for place in table.filled])
        table.leave_out([0] * _is_header(rows, table.source), "a header")
    table.notes += [f"{table.disagreement}, so it is no header"] * bool(table.disagreement)
    columns = []
    for place, name in enumerate(table.names):
        if _meaning(name)[0] == "remarks" or not (place in table.filled or _known_names([name])):
            continue
        may_be_text = _meaning(name)[0] in ("labels", "")
        values = np.asarray(table.read(place, labels=may_be_text))[:, None]
        columns.append(Column(name, table.label(place), values))
    return columns


def _array_columns(arrays: Arrays) -> list[Column]:
    """A single number, such as the SNR that the points were shaped for, is no column."""
    columns = []
    for place, name in enumerate(arrays.names):
        if np.prod(shape := arrays.stored[place].shape) < 2:
            continue
        require(
            len(shape) <= 2 and max(shape) <= 200 * MAX_POINTS,
            f"{arrays.source}: {arrays.label(place)} has shape {shape}; it must list the points",
        )
        values = arrays.load(place).reshape(shape[0], -1)
        if len(values) < values.shape[1]:
            arrays.notes += [f"{name} is transposed"] * (len(values) > 1)
            values = values.T
        columns.append(Column(name.rpartition(".")[2], arrays.label(place), values))
    if len(columns) == 1 and _meaning(columns[0].name)[0] != "coordinates":
        return [Column("", f"column {k}", v[:, None]) for k, v in enumerate(columns[0].values.T, 1)]
    return columns


def _resembles(values: np.ndarray) -> str:
    """What numbers without a telling name look like, if not coordinates."""
    if len(values) < 4 or values.dtype.kind not in "biuf":
        return ""
    first = values[:, 0].astype(float)
    if np.array_equal(first - (first[0] == 1), np.arange(len(first))):
        return "row numbers"
    digits = np.array([set(f"{value:g}") <= {"0", "1"} for value in first])
    if digits.all() or np.array_equal(np.sort(first) - (first.min() == 1), np.arange(len(first))):
        return "labels"
    return "probabilities" if first.min() >= 0 and abs(first.sum() - 1) < 0.01 else ""


def _by_role(columns: list[Column], source: str) -> dict[str, list[Column]]:
    """Every column gets a role, or is refused by name."""
    found: dict[str, list[Column]] = {role: [] for role in (*ROLES, "")}
    for column in columns:
        role = _meaning(column.name)[0]
        is_counter = len(columns) > 1 and _resembles(column.values) == "row numbers"
        if role == "unnamed" and is_counter and re.fullmatch(POINTS, column.name.casefold()):
            role = "row numbers"
        is_in_order = role != "row numbers" or (np.diff(column.values[:, 0]) == 1).all()
        found[role if is_in_order else ""].append(column)
    if not found["coordinates"] and not found["unnamed"] and len(found[""]) == 1:
        found["unnamed"], found[""] = found[""], []
    for column in found[""] + found["unnamed"] * bool(found["coordinates"]):
        raise UserError(f"{source}: it isn't clear what {column.label} holds; {ADVICE}")
    for column in found["unnamed"] if len(found["unnamed"]) > 1 else ():
        kind = _resembles(column.values)
        require(not kind, f"{source}: {column.label} may hold {kind} or a coordinate; {ADVICE}")
    found["coordinates"] = sorted(found["coordinates"], key=_coordinate_order) + found["unnamed"]
    require(found["coordinates"], f"{source} holds no points; {ADVICE}")
    laws = found["probability"] + found["weights"]
    require(len(laws) < 2, f"{source}: {' and '.join(c.label for c in laws)} both give P(x)")
    return found


def _real_pairs(values: np.ndarray) -> np.ndarray:
    is_complex = np.iscomplexobj(values)
    return np.ascontiguousarray(values, complex).view(float) if is_complex else values


def _constellation(found: dict[str, list[Column]], rows: np.ndarray) -> Constellation:
    def joined(role: str) -> np.ndarray | None:
        parts = [_real_pairs(column.values[rows]) for column in found[role]]
        return np.hstack(parts) if parts else None

    points, weights, probability = map(joined, ("coordinates", "weights", "probability"))
    assert points is not None
    if weights is not None:
        probability = weights / (np.abs(weights).sum() or 1)
    elif probability is not None and abs(probability.sum() - 100) < 1:  # in per cent
        probability = probability / 100
    # Labels may be given twice over, as numbers and as bits. Then they must agree.
    if len(found["labels"]) > 1 and not np.isin(joined("labels"), (0, 1)).all():  # type: ignore[arg-type]
        each = [Constellation(points, probability, c.values[rows]) for c in found["labels"]]
        require(
            all(np.array_equal(other.points, each[0].points) for other in each),
            f"{' and '.join(column.label for column in found['labels'])} give different labels",
        )
        return each[0]
    return Constellation(points, probability, joined("labels"))


def read_constellation(path: Path) -> tuple[Constellation, str]:
    """The points, and one line that says what was read."""
    content = open_file(path, _known_names)
    source = content.source
    columns = _array_columns(content) if isinstance(content, Arrays) else _table_columns(content)
    found = _by_role(columns, source)
    first = found["coordinates"][0]
    for column in columns:
        require(
            len(column.values) == len(first.values),
            f"{source}: {column.label} has {len(column.values):,} rows, and {first.label} has "
            f"{len(first.values):,}",
        )
    # An exported file holds one constellation for each trial.
    seeds = found["seed"][0].values[:, 0] if found["seed"] else np.zeros(len(first.values))
    try:
        constellation = _constellation(found, seeds == seeds[0])
    except UserError as error:
        raise UserError(f"{source}: {error}") from None
    said = [
        f"{role} from {', '.join(column.label for column in found[role])}"
        for role in ("coordinates", "probability", "weights", "labels")
        if found[role]
    ]
    said += [f"{column.label} is left out as row numbers" for column in found["row numbers"]]
    said += [f"only seed {seeds[0]:g} is used"] * bool(np.ptp(seeds))
    if constellation.labelling == "gray":
        said.append("it has no labels, and the order of its rows isn't used as labels")
    return constellation, f"Read {constellation} from {source}: {'; '.join(said + content.notes)}."
