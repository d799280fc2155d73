"""A transmitter that is told the mean SNR: what it may send there, and with which code."""

import math
from bisect import bisect_left
from itertools import cycle, islice, pairwise

from scipy.special import bdtr

from semcomm.text import terms
from semcomm.text.corpus import Corpus
from semcomm.text.link import Link, Mode
from semcomm.text.phy import PhysicalLayer
from semcomm.text.transfer import Transfer

MOST_LOST = 0.01  # the share of sentences that a reliable mode may lose
FEWEST_TRIALS, REPEATS = 300, 4  # a short validation text is sent several times
BATCH_ENDS = (0, 16, 64, 200, 400, 700, 1000, 1500, 2000)
SEED = 0  # so that the choice is the same for every seed of the scoring


def _is_reliable(
    link: Link, sentences: list[str], noiseless: dict[str, str], phy: PhysicalLayer, snr_db: float
) -> bool:
    """A sequential binomial test: it stops once the errors are clearly few, or too many."""
    errors = 0
    for start, end in pairwise(BATCH_ENDS):
        if batch := sentences[start:end]:
            found = Transfer(link, batch, phy, SEED, f"adaptation {start}").at(snr_db).deliveries
            pairs = zip(batch, found, strict=True)
            errors += sum(noiseless[text] != delivery.sentence for text, delivery in pairs)
            sent = start + len(batch)
            if bdtr(errors, sent, MOST_LOST) < 0.02:
                return True
            if errors > MOST_LOST * sent + 2:
                return False
    return errors == 0 or bdtr(errors, sent, MOST_LOST) < 0.05


def adapt(link: Link, corpus: Corpus, phy: PhysicalLayer, snr_db: float) -> dict[str, float]:
    """Tell the link the SNR, hold it to its rate there, and set its fastest reliable mode.

    Modes are tried on validation text, with fades and noise of their own. If none is reliable,
    the link keeps the code that spends its whole rate. Returns the settings of the mode, if any.
    """
    calibration = terms.calibrate(link, corpus, phy, snr_db)
    text = terms.calibration_text(link, corpus)
    if not any(by_modulation := link.faster_modes(text, calibration)):
        return {}
    count = min(link.calibration_sentences, max(FEWEST_TRIALS, REPEATS * len(text)))
    tried = list(islice(cycle(text), count))
    # Only what the channel loses counts against a mode, since the source code may be lossy.
    distinct = tried[: min(len(text), BATCH_ENDS[-1])]
    delivered = Transfer(link, distinct, phy, SEED).at(math.inf).deliveries
    noiseless = {sent: found.sentence for sent, found in zip(distinct, delivered, strict=True)}

    def fails(mode: Mode) -> bool:
        terms.configure(link, mode.calibration, phy)
        return not _is_reliable(link, tried, noiseless, phy, snr_db)

    best = Mode(-math.inf, {})
    for modes in by_modulation:
        faster = [mode for mode in modes if mode.speed > best.speed]
        if reliable := bisect_left(faster, True, key=fails):
            best = faster[reliable - 1]
    terms.configure(link, best.calibration or calibration, phy)
    return best.calibration
