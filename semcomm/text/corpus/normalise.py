"""From running text to sentences of lower-case words with single spaces between them."""

import functools
import itertools
import re
import unicodedata

TITLES = ("Mr", "Mrs", "Ms", "Messrs", "Dr", "Prof", "St", "Gen", "Col", "Capt", "Hon", "Rev")
ABBREVIATIONS = (*TITLES, "Fig", "Eq", "No", "vs", "cf", "e.g", "i.e", "U.S")
_NOT_AFTER = "".join(rf"(?<!\b{re.escape(word)}\.)" for word in ABBREVIATIONS)
_SENTENCE_END = re.compile(
    rf"[.!?]{_NOT_AFTER}(?<!(?<![\w-])[A-HJ-Z]\.)[\"'’”»)\]]*\s|[。！？।؟]+[」』”]?"
)
_DASH = re.compile(r"--+|[—―]")
_SIGNED_OR_DECIMAL = re.compile(r"[-.]\.?\d")
_WORD_PUNCTUATION = "%‰#&@§"
_SPELLINGS = str.maketrans({"’": "'", "\u00ad": None, "\u200b": None, "\ufeff": None})


def split_sentences(line: str) -> list[str]:
    """Cut after . ! ? and their counterparts in other scripts, but not after Mr. or an initial.

    These rules define the built-in corpora, and must not change. For users, see `sentences_of`.
    """
    cuts = [0, *(end.end() for end in _SENTENCE_END.finditer(line)), len(line)]
    return [line[start:end] for start, end in itertools.pairwise(cuts) if start < end]


def _is_trimmed(character: str) -> bool:
    return unicodedata.category(character)[0] == "P" and character not in _WORD_PUNCTUATION


@functools.lru_cache(maxsize=2**19)
def _word(token: str) -> str:
    token = unicodedata.normalize("NFC", token.translate(_SPELLINGS).lower())
    start, end = 0, len(token)
    while start < end and _is_trimmed(token[start]) and not _SIGNED_OR_DECIMAL.match(token, start):
        start += 1
    while start < end and _is_trimmed(token[end - 1]):
        end -= 1
    return token[start:end]


def normalise(sentence: str) -> str:
    """Lower case, without the punctuation around words. Digits, accents and symbols stay.

    >>> normalise("“Zoë’s” café—it costs -3.50 €, or 5%!")
    "zoë's café it costs -3.50 € or 5%"
    """
    return " ".join(filter(None, map(_word, _DASH.sub(" ", sentence).split())))


def deepsc_tokens(line: str) -> list[str]:
    """The DeepSC literature's cleaning: ASCII letters only, with each of . ! ? starting a token.

    >>> deepsc_tokens("<P>Café No 5, please!")
    ['cafe', 'no', 'please', '!']
    """
    if not line.isascii():
        line = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", line))
    line = re.sub(r"<[a-zA-Z/!].*?>", "", line)
    return " ".join(re.findall(r"[.!?][a-zA-Z]*|[a-zA-Z]+", line)).lower().split()
