import copy
import dataclasses
import math

import pytest
import torch

from semcomm.channels import Awgn, Rician
from semcomm.errors import TrainingFailed
from semcomm.estimators import Classifier, Mine, Nwj, Tuba
from semcomm.randomness import Rng
from semcomm.text.batches import Batches
from semcomm.text.evaluation import evaluate_link
from semcomm.text.frames import Frames
from semcomm.text.information import InformationTerm, measure
from semcomm.text.models import BiLstmJscc, DeepSC, LmJscc
from semcomm.text.phy import Ideal
from semcomm.text.settings import TrainingSettings
from semcomm.text.training import Measurement, Trainer

BRIEF = TrainingSettings(steps=12, batch_size=16, mi_symbols=128, validations=2, sampled_words=16)


def small():
    return DeepSC(width=16, layers=1, heads=2, hidden=32)


def papers_classifier():
    return Classifier(critic="conv", negatives=1, odds=1)


@pytest.fixture
def trainer(ready, corpus):
    def make(estimator=None, link=small, seed=0, **changes):
        settings = dataclasses.replace(BRIEF, **changes)
        return Trainer(ready(link()), corpus, Ideal(Rician()), estimator, seed, settings)

    return make


def weights(trainer):
    trainer.run()
    return torch.cat([parameter.flatten() for parameter in trainer.link.parameters()])


@pytest.mark.parametrize(
    "link", [small, lambda: BiLstmJscc(width=16), lambda: LmJscc(vocabulary=500)]
)
def test_links_learn_and_a_noiseless_channel_is_no_worse(trainer, corpus, link):
    training = trainer(link=link, steps=150, learning_rate=1e-2, sampled_words=None)
    training.run()
    sentences = training.link.sendable(corpus, corpus.test)
    points = evaluate_link(training.link, sentences, Ideal(Rician()), [-10, 18, math.inf])
    low, high, clean = points.values()
    assert low.value + 0.1 < high.value > 0.9
    assert clean.value >= high.low


def test_one_seed_gives_one_result(trainer):
    first, again, other = (weights(trainer(Mine(), seed=seed)) for seed in (1, 1, 2))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


@pytest.mark.parametrize("make", [Mine, papers_classifier])
@pytest.mark.parametrize("link", [small, lambda: LmJscc(vocabulary=500)])
def test_lambda_zero_is_the_same_run_as_no_estimator(trainer, make, link):
    control = weights(trainer(link=link))
    assert torch.equal(weights(trainer(make(), link, mi_weight=0)), control)
    assert not torch.equal(weights(trainer(make(), link, mi_weight=1)), control)


def test_resuming_ends_with_the_same_weights(trainer):
    states, unbroken, resumed = [], trainer(Mine()), trainer(Mine())
    unbroken.run(lambda: states.append(copy.deepcopy(unbroken.state_dict())))
    resumed.load_state_dict(states[0])
    assert torch.equal(weights(resumed), weights(unbroken))
    assert resumed.readings == unbroken.readings


def test_the_best_checkpoint_is_kept(trainer):
    training = trainer()

    def spoil():
        with torch.no_grad():
            training.link.lexicon.bias[3] = 50

    training.run(spoil)
    assert training.best["step"] == 6
    assert training.link.lexicon.bias[3] < 0


def test_a_loss_that_turns_nan_names_its_step(trainer):
    training = trainer()
    with pytest.raises(TrainingFailed, match="step 7"):
        training.run(lambda: training.link.lexicon.vectors.data.fill_(math.nan))


def test_an_epoch_holds_every_sentence_once(ready, corpus):
    link = ready(small())
    epoch = list(Batches(corpus.train, link, 16).epoch(0, 0))
    seen = [link.lexicon.sentence(row) for batch in epoch for row in batch.tolist()]
    assert sorted(seen) == sorted(corpus.train)
    assert max(map(len, epoch)) <= 16


@pytest.mark.parametrize("channel", [Awgn(), Rician()])
def test_true_information_of_gaussian_symbols_is_the_capacity(channel):
    symbols = Rng(0).normal(100_000, dtype=torch.complex64)
    value, _ = measure(None, symbols, Ideal(channel), (8, 8), Rng(1))["achieved"]
    assert value.item() == pytest.approx(channel.complex_capacity(10**0.8), abs=0.03)


def critic_reading(draw, steps, make=papers_classifier, symbols=512):
    rng, estimator = Rng(0), make()
    term = InformationTerm(estimator, symbols, 1e-2, rng)
    for step in range(steps):
        sent = draw(rng)
        reception = Ideal(Rician()).carry(Frames(sent, torch.full((64,), 16)), 8, rng, 1).reception
        if step == 0:
            term.build(sent, reception)
        term.scale_learning_rate(step, 1 - step / steps)
        pairs = term.train_critic(sent, reception, step < 60)
        if step % 10 == 0:
            estimator.adapt(*pairs)
    return {
        name: v.value.item()
        for name, v in measure(estimator, sent, Ideal(Rician()), (8, 8), rng).items()
    }


def test_the_classifier_tracks_the_true_information():
    reading = critic_reading(lambda rng: rng.normal(1024, dtype=torch.complex64), 600)
    assert reading["estimate"] == pytest.approx(reading["achieved"], abs=0.08)


@pytest.mark.parametrize("make", [Mine, Nwj, Tuba])
def test_exponential_bounds_hold_on_few_symbols(make):
    reading = critic_reading(lambda rng: rng.normal(1024, dtype=torch.complex64), 900, make, 8)
    assert reading["estimate"] == pytest.approx(reading["achieved"], abs=0.15)


@pytest.mark.parametrize(
    ("value", "stderr", "flag"),
    [
        (1.5, 0.01, ""),
        (-0.001, 0.001, ""),
        (-4548, 3000, "unconverged"),
        (math.nan, math.nan, "unconverged"),
        (1.8, 0.01, "above_bound"),
    ],
)
def test_an_impossible_estimate_is_flagged(trainer, value, stderr, flag):
    training = trainer(snr_db=8)  # the capacity is 1.66 nats
    training.readings = [Measurement(1, "estimate", value, stderr)]
    assert training.trace()[0].flag == flag


def test_a_shared_fade_gives_the_classifier_nothing():
    reading = critic_reading(lambda rng: torch.ones(1024, dtype=torch.complex64), 150)
    assert reading["estimate"] == pytest.approx(0, abs=0.02)
