import random

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from sacrebleu.metrics import BLEU

from semcomm.channels import Awgn, Rician
from semcomm.text.confidence import KNOTS, calibration_error, fit_accuracy, words_right
from semcomm.text.link import Delivery
from semcomm.text.metrics import TextScores, text_scores
from semcomm.text.novelty import near_duplicates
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


def test_sentence_bleu_has_one_order_at_a_time():
    scores = values(["a b c d e", "f g h i"], ["a b c x e", "f g h"])
    short = np.exp(1 - 4 / 3)
    expected = [(4 / 5 + short) / 2, (2 / 4 + short) / 2, (1 / 3 + short) / 2, 0]
    assert [scores[f"sentence_bleu{order}"] for order in range(1, 5)] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_near_duplicates_are_within_one_edit(seed):
    pick = random.Random(seed)
    drawn = [pick.choices("abcd", k=pick.randint(1, 8)) for _ in range(200)]
    held_out, training = drawn[:150], drawn[150:]
    expected = [min(Levenshtein.distance(a, b) for b in training) <= 1 for a in held_out]
    found = near_duplicates(list(map(" ".join, held_out)), map(" ".join, training))
    assert found.tolist() == expected
    assert 0 < found.mean() < 1


def test_novel_sentences_are_scored_apart():
    scores = TextScores(["a b", "c d", "e f"], ["a b", "c x", "x x"])
    apart = scores.by_novelty(np.array([True, False, False]))
    assert apart["sentence_bleu1_near_duplicate"].value == 1
    assert apart["sentence_bleu1_novel"].value == 0.25
    assert "sentence_bleu1_near_duplicate" not in scores.by_novelty(np.zeros(3, bool))
