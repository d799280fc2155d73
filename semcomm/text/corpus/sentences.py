"""The sentences of users' text, by sentencex, in the language that each passage is in."""

import itertools
import re

import sentencex

from semcomm.text.corpus.normalise import ABBREVIATIONS

# Common words and abbreviations, enough to choose among sentencex's lists of abbreviations.
MARKERS = {
    "en": "the and of to is that it with for this was are we a in as on by he she you not",
    "de": "der die das und ist nicht mit für den dem ein eine auf von zu im sich wir bzw usw vgl",
    "fr": "le les des est et une dans pour pas qui au du sur nous avec ce sont mme",
    "es": "el los las y por para una está pero sra",
    "it": "il che di è gli della sono nel anche",
    "nl": "het een van niet zijn voor dat wij",
    "pt": "não uma os são ao também",
    "ru": "и в не на что это с по как",
}
LANGUAGE_OF = {word: language for language, words in MARKERS.items() for word in words.split()}
WINDOW = 80  # characters on each side of a full stop
# sentencex lacks a few of ours, and those of single letters such as "т. е."
ABBREVIATED = re.compile(
    rf"(\b({'|'.join(map(re.escape, ABBREVIATIONS))}|Eqs|Figs|Refs?|Sec|Tab)\. *\0\d"
    r"|\b[^\W\d]\. *\0[^\W\d]\.|\b[^\W\d]\. ?[^\W\d]\. *\0[a-zа-я]|\bet al\. *\0[^A-Z])"
)


def _cuts(language: str, text: str) -> list[int]:
    return list(itertools.accumulate(map(len, sentencex.segment(language, text))))


def _ends_sentence(paragraph: str, cut: int) -> bool:
    """Whether a cut that English rules make holds in the language around it."""
    before, after = paragraph[max(0, cut - WINDOW) : cut], paragraph[cut : cut + WINDOW]
    if ABBREVIATED.search(f"{before[-12:]}\0{after[:2]}"):
        return False
    left, right = (side.lower().replace(".", " ").split() for side in (before, after))
    votes = dict.fromkeys(MARKERS, 0.0)
    for distance, word in (*enumerate(reversed(left), 1), *enumerate(right, 2)):
        if word in LANGUAGE_OF:
            votes[LANGUAGE_OF[word]] += 1 / distance
    language = max(votes, key=votes.__getitem__)
    return language == "en" or len(before) in _cuts(language, before + after)


def sentences_of(paragraph: str, language: str = "auto") -> list[str]:
    """The pieces join up to the paragraph. `language` is a code such as "de".

    >>> sentences_of("Das gilt z. B. für den 3. Oktober bzw. Nr. 5. Wang et al. agree.")
    ['Das gilt z. B. für den 3. Oktober bzw. Nr. 5. ', 'Wang et al. agree.']
    """
    cuts = _cuts("en" if language == "auto" else language, paragraph)[:-1]
    if language == "auto":
        cuts = [cut for cut in cuts if _ends_sentence(paragraph, cut)]
    return [paragraph[a:b] for a, b in itertools.pairwise([0, *cuts, len(paragraph)]) if a < b]
