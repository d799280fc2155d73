"""Joining the lines of hard-wrapped text, and of no other."""

import itertools
import re
from collections.abc import Iterator
from statistics import median

SAMPLE_LINES = 20_000
WIDTHS = range(20, 200)  # characters
LINES_PER_SENTENCE = 8  # at most, on average, in text that uses full stops at all
CLOSERS = "\"'’”»)]」』*_"
STOPS = tuple(".!?…。！？।؟")
INNER_STOP = re.compile(rf"\w\w[.!?।؟][{re.escape(CLOSERS)}]* +\S|[。！？].")
BULLET = re.compile(r"[-*•–] |\d+\) ")
UNSPACED = re.compile(r"[\u3000-\u9fff\uff00-\uffef]")  # Chinese and Japanese
WORD = re.compile(r"\w+(?:-\w+)*")


def _is_closed(line: str) -> bool:
    return line.rstrip(CLOSERS).endswith(STOPS)


def _is_full(line: str, following: str, width: float) -> bool:
    """Whether the next word would hardly have fitted on a line of this typical width."""
    word = min(len(following.split(" ", 1)[0]), 15)
    return 0.88 * width <= len(line) + 1 + word and len(line) <= 1.3 * width


def _width(lines: list[str], is_soft: bool) -> float | None:
    """The typical length of a wrapped line, or None if line breaks end sentences.

    Wrapped text breaks in mid-sentence where the line is full, and marks its sentences with stops.
    """
    breaks = [
        (line, following) for line, following in itertools.pairwise(lines) if line and following
    ]
    inside = [(line, following) for line, following in breaks if not _is_closed(line)]
    if 10 * len(inside) <= len(breaks):
        return None
    width = median(len(line) for line, _ in inside)
    capitals = sum(following[0].isupper() and not following.isupper() for _, following in inside)
    full = sum(_is_full(*pair, width) for pair in inside)
    inner_stops = sum(len(INNER_STOP.findall(line)) for line in lines)
    closed = [line for line in lines if _is_closed(line)]
    # Where each sentence is wrapped by itself, the stops come at the ends of short lines.
    short = sum(len(line) < 0.7 * width for line in closed)
    stops = inner_stops + (len(closed) if 4 * short >= len(closed) or is_soft else 0)
    is_narrow = 5 * sum(len(line) > 1.3 * width for line in lines) < sum(map(bool, lines))
    is_regular = is_soft or (int(width) in WIDTHS and is_narrow and full >= 0.7 * len(inside))
    is_prose = LINES_PER_SENTENCE * stops >= len(inside) and capitals <= 0.8 * len(inside)
    return width if is_regular and is_prose else None


def _split_words(lines: list[str]) -> set[str]:
    """The text's whole words, if its lines end within words at all. Many end only at hyphens."""
    text = "\n".join(lines).lower()
    words = set(WORD.findall(re.sub(r"\w-\n\w+", "_", text)))
    joined = [a + b in words for a, b in re.findall(r"\b(\w+)-\n(\w+)", text)]
    return words if 5 * sum(joined) > len(joined) else set()


def _joinable(line: str, following: str, words: set[str]) -> str:
    """The line, ready for joining. A hyphen stays if the text shows that it is the word's own."""
    if re.search(r"\w-$", line[-2:]) and (right := WORD.match(following)):
        left = WORD.findall(line)[-1].lower()
        whole, hyphenated = (f"{left}{mark}{right[0].lower()}" for mark in ("", "-"))
        is_compound = whole not in words and (left in words or not right[0].islower())
        return line if not words or hyphenated in words or is_compound else line[:-1]
    if line.endswith("\u00ad"):  # a soft hyphen
        return line[:-1]
    return line if UNSPACED.match(line[-1]) and UNSPACED.match(following) else line + " "


def paragraphs(text: str, is_soft: bool = False) -> Iterator[str]:
    """Stretches of text that no sentence crosses: lines, or if they are wrapped, runs of lines.

    `is_soft` is for Markdown and for a table's cells, where wrapped lines may have any length.

    >>> list(paragraphs("one line for\\neach sentence"))
    ['one line for', 'each sentence']
    """
    lines = [line.strip() for line in text.splitlines()]
    if not is_soft and not any(map(all, itertools.pairwise(lines))):  # double-spaced
        lines = [line for last, line in itertools.pairwise(["", *lines]) if line or not last]
    # A book starts with its contents, so the sample comes from its middle.
    first = max(0, (len(lines) - SAMPLE_LINES) // 2)
    sample = lines[first : first + SAMPLE_LINES]
    width = _width(sample, is_soft)
    if width is None:
        yield from filter(None, lines)
        return
    words = _split_words(sample)
    parts: list[str] = []
    for line, following in itertools.pairwise([*lines, ""]):
        runs_on = line and following and not BULLET.match(following)
        is_cut = following[:1].islower() and not _is_closed(line)
        if runs_on and (is_soft or is_cut or _is_full(line, following, width)):
            parts.append(_joinable(line, following, words))
        elif line:
            yield "".join(parts) + line
            parts = []
