import random

import numpy as np
import pytest
from sacrebleu.metrics import BLEU

from semcomm.channels import Awgn, Rician
from semcomm.text.confidence import KNOTS, calibration_error, fit_accuracy, words_right
from semcomm.text.link import Delivery
from semcomm.text.metrics import text_scores
from semcomm.text.phy import Ideal


def values(sent, received):
    return {name: score.value for name, score in text_scores(sent, received).items()}


def test_identical_two_word_sentences_are_perfect_and_empty_output_is_zero():
    sent = ["thank you", "well said"]
    perfect, empty = values(sent, sent), values(sent, ["", ""])
    for name, value in perfect.items():
        assert value == pytest.approx(float("bleu" in name))
        assert empty[name] == ("bleu" not in name)


def test_the_sent_sentence_is_the_reference():
    scores = values(["a b c d"], ["a b"])
    assert scores["sentence_bleu1"] == pytest.approx(np.exp(-1))
    assert scores["wer"] == 0.5


@pytest.mark.parametrize("seed", range(3))
def test_corpus_bleu_is_sacrebleus(corpus, seed):
    pick, sent = random.Random(seed), corpus.test
    received = [" ".join(w for w in line.split() if pick.random() < 0.8) for line in sent]
    scores = values(sent, received)
    for order in range(1, 5):
        bleu = BLEU(tokenize="none", smooth_method="none", max_ngram_order=order)
        assert scores[f"bleu{order}"] == pytest.approx(
            bleu.corpus_score(received, [sent]).score / 100
        )


def test_bootstrap_error_is_the_binomial_one():
    score = text_scores(["a b"] * 400, ["a b"] * 300 + ["a c"] * 100)["sentence_error"]
    assert score.stderr == pytest.approx((0.25 * 0.75 / 400) ** 0.5, rel=0.12)


def test_an_inserted_word_doesnt_make_the_rest_wrong():
    assert words_right("a b c", "a x b c") == [True, False, True, True]


def test_calibration_mends_overconfidence():
    deliveries = [Delivery("yes" if i % 5 < 3 else "no", [0.9]) for i in range(500)]
    sent = ["yes"] * 500
    assert calibration_error(sent, deliveries) == pytest.approx(0.3)
    assert np.interp(0.9, KNOTS, fit_accuracy(sent, deliveries)) == pytest.approx(0.6, abs=0.01)


def test_lossless_limits():
    assert Ideal(Awgn()).capacity(0) == pytest.approx(np.log(2))
    assert [Ideal(Awgn()).deliverable_share(rate, 0) for rate in (0.69, 0.70)] == [1, 0]
    assert Ideal(Rician()).deliverable_share(np.log(3), 10) == pytest.approx(np.exp(-0.2))
