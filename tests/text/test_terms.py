"""A link from outside can neither gain nor lose by accident."""

import copy
import math
import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch
from own_links import Bpsk, Letters, PerWord, Stock
from scipy import special

from semcomm import open_link
from semcomm.channels import Awgn, Rician
from semcomm.errors import UserError
from semcomm.randomness import Rng
from semcomm.runs.results import read_results
from semcomm.text import terms, training_checks
from semcomm.text.classical.channel_codes import ChannelCode
from semcomm.text.evaluation import evaluate_link
from semcomm.text.frames import Frames
from semcomm.text.link import Delivery
from semcomm.text.models import DeepSC
from semcomm.text.phy import Ideal
from semcomm.text.sending import send_text
from semcomm.text.settings import TrainingSettings
from semcomm.text.training import Trainer

CPU, FADING = torch.device("cpu"), Ideal(Rician())
BRIEF = TrainingSettings(steps=30, batch_size=16, validations=2, learning_rate=0.03)


@pytest.fixture
def built(corpus):
    def build(link):
        terms.build(link, terms.tabulate(link, corpus), CPU)
        terms.calibrate(link, corpus)
        return link

    return build


@pytest.fixture
def run(semcomm, text_file):
    """task=text with a class of `own_links` as the option `own`."""

    def command(group, name, *more):
        Path("conf", group).mkdir(parents=True, exist_ok=True)
        Path("conf", group, "own.yaml").write_text(f"_target_: own_links.{name}\n")
        data = f"data=files data.path={text_file}"
        return semcomm(f"--config-dir conf task=text budget=smoke {data} {group}=own", *more)

    return command


def scores(folder):
    results = read_results(Path(folder, "results.csv"))
    return results.set_index("metric")["value"]


def global_states():
    return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()


def test_stock_layers_train_in_training_mode_and_resume_exactly(built, corpus):
    states, before = [], global_states()
    unbroken, resumed = (Trainer(built(Stock()), corpus, FADING, None, 0, BRIEF) for _ in range(2))
    link = unbroken.link
    first = copy.deepcopy(link.state_dict())
    link.modes.clear()
    unbroken.run(lambda: states.append(copy.deepcopy(unbroken.state_dict())))
    assert link.modes == {(True, True), (False, False)}  # training, and validation
    assert global_states() == before

    torch.manual_seed(123)
    resumed.load_state_dict(states[0])
    resumed.run()
    torch.testing.assert_close(resumed.link.state_dict(), link.state_dict(), rtol=0, atol=0)
    changed = {
        name.split(".")[0] for name, t in link.state_dict().items() if (t != first[name]).any()
    }
    assert changed == {"lexicon", "send", "hear", "block", "norm", "lazy"}
    unbroken.train_step(torch.tensor([[3]]))  # too few for batch statistics


def test_a_model_with_dropout_scores_the_same_when_reopened(semcomm, run):
    assert run("model", "Stock", "eval.snr_db=6", "train.steps=20", "out=link")[0] == 0
    assert read_results(Path("link/results.csv"))["estimator"].unique().tolist() == ["none"]
    assert semcomm("task=evaluate budget=smoke run=link eval.snr_db=6 out=again")[0] == 0
    opened = open_link("link")
    assert scores("again")["bleu4"] == scores("link")["bleu4"] > 0
    assert opened.evaluate(snr_db=6)[6]["bleu4"] == pytest.approx(scores("link")["bleu4"])
    opened.link.train().modes.clear()
    opened.send("The council votes.")
    assert opened.link.modes == {(False, False)}


def test_a_word_link_gains_and_loses_nothing_by_its_energy(built, corpus):
    found = []
    for gain in (1, 2**0.5, 0.01, 100):
        trainer = Trainer(built(PerWord(gain=gain)), corpus, FADING, None, 0, BRIEF)
        trainer.run()
        point = evaluate_link(trainer.link, corpus.test, FADING, [3])[3]
        sent = send_text(trainer.link, "\n".join(corpus.test), FADING, 3)
        readings = [reading.value for reading in trainer.readings]
        found.append([point.value, point["measured_snr_db"], sent.value, *readings])
    assert 0.1 < found[0][0] < 0.9
    assert found[1:] == [pytest.approx(found[0], abs=0.005)] * 3


@pytest.mark.parametrize("amplitude", [0.1, 1, 1.01, 3])
def test_a_link_that_doesnt_learn_has_theorys_errors_at_any_amplitude(built, amplitude):
    point = evaluate_link(built(Bpsk(amplitude)), ["word"] * 2000, Ideal(Awgn()), [3])[3]
    bit_error = special.erfc(math.sqrt(10**0.3)) / 2
    assert point["sentence_error"] == pytest.approx(1 - (1 - bit_error) ** 32, abs=0.03)
    assert point["measured_snr_db"] == pytest.approx(3, abs=0.04)


def test_what_a_link_draws_is_the_same_when_reopened(run):
    assert run("model", "Bpsk", "out=link")[0] == 0
    before = global_states()
    assert open_link("link").link.key.tolist() == open_link("link").link.key.tolist()
    assert global_states() == before


def test_free_complex_weights_learn_and_have_no_reason_to_grow(built, corpus):
    trainer = Trainer(built(Letters()), corpus, FADING, None, 0, BRIEF)
    points, tokens = trainer.link.points, trainer.validation[0]
    (gradient,) = torch.autograd.grad(trainer._trial_loss(tokens), points)
    along_scale = (gradient.conj() * points).real
    assert along_scale.sum().abs() < 1e-3 * along_scale.abs().sum()
    first = trainer.validate()
    trainer.run()
    assert trainer.best["loss"] < first - 0.3


@pytest.mark.parametrize(("factor", "sent"), [(2, "8.00"), (0.5, "2.00")])
def test_a_missed_rate_is_refused(run, factor, sent):
    code = run("model", "Spendthrift", f"model.factor={factor}")[0]
    assert f"symbols_per_word is 4, but the model sends {sent}" in code


def test_a_channels_own_fades_are_crossed_and_get_no_inherited_limits(built):
    class Blocked(Awgn):
        def draw_fades(self, count, rng):
            return 0 * super().draw_fades(count, rng)

    link = built(Bpsk())
    link.source_nats = lambda sentences: 5.0
    clear, blocked = (evaluate_link(link, ["a"], Ideal(c), [20])[20] for c in (Awgn(), Blocked()))
    assert (clear.value, clear["limit_delivered"], blocked.value) == (1, 1, 0)
    assert "limit_delivered" not in blocked.metrics


def test_tables_come_back_as_they_were_and_never_see_the_test_split(corpus):
    link, grid = Bpsk(), np.arange(6).reshape(2, 3).T
    link.tabulate = lambda given: {"seen": given.train + given.test, "grid": grid, "a": {"é": 1}}
    link.build = lambda tables, device: vars(link).update(tables)
    stored = safetensors.numpy.save(terms.tabulate(link, corpus))
    terms.build(link, safetensors.numpy.load(stored), CPU)
    assert (link.seen, link.grid.tolist(), link.a) == (corpus.train, grid.tolist(), {"é": 1})
    link.tabulate = lambda given: {"words": {1: "a"}}
    with pytest.raises(UserError, match="table 'words'"):
        terms.tabulate(link, corpus)


class Mixing(Stock):
    batch_first = False


class Loose(PerWord):
    def build_layers(self):
        super().build_layers()
        self.hear.more = [torch.nn.Linear(2, 2)]


class Deep(PerWord):
    def build_layers(self):
        self.layers = torch.nn.ModuleList(torch.nn.LayerNorm(2) for _ in range(10**9))


class Real(PerWord):
    def symbols(self, words):
        return super().symbols(words).real


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (Mixing, "batch_first=True"),
        (Loose, "nn.ModuleList"),
        (Deep, "over 10,000 tensors"),
        (Real, "complex symbols"),
        (lambda: PerWord(gain=0), "all zero"),
        (lambda: PerWord(width=10**9), "the limit is 500,000,000"),
        (lambda: DeepSC(width=4096, layers=48), "the limit is 500,000,000"),
    ],
)
def test_a_faulty_or_huge_model_is_refused_before_it_trains(built, corpus, make, message):
    link = make()
    link.stated_rate = link.symbols_per_word
    with pytest.raises(UserError, match=message):
        Trainer(built(link), corpus, FADING)


def test_counting_weights_spares_a_network_that_the_script_loaded(built):
    loaded = torch.nn.Linear(2, 2)
    before = loaded.weight.clone()

    class Borrowing(PerWord):
        def build_layers(self):
            self.encoder = loaded.to(self.device)
            super().build_layers()

    link = built(Borrowing())
    assert torch.equal(link.encoder.weight, before)


def test_a_batch_that_outgrows_memory_is_refused(built, corpus, monkeypatch):
    monkeypatch.setattr(training_checks, "device_memory", lambda device: 10**6)
    Trainer(built(PerWord()), corpus, FADING, settings=TrainingSettings(batch_size=16))
    with pytest.raises(UserError, match="batch_size"):
        Trainer(built(PerWord()), corpus, FADING, settings=TrainingSettings(batch_size=8192))


def test_decode_must_return_deliveries(built):
    link = built(Bpsk())
    for wrong in ("two words", Delivery("two words", [1.0])):
        link.decode = lambda reception, wrong=wrong: [wrong]
        with pytest.raises(UserError, match="Delivery"):
            send_text(link, "Two words.", FADING, 10)


def test_the_receiver_gets_the_estimate_and_the_audit_the_truth(built):
    class Inverted(Ideal):
        def carry(self, *arguments):
            crossing = super().carry(*arguments)
            return crossing._replace(reception=crossing.truth._replace(fades=-crossing.truth.fades))

    point = evaluate_link(built(Bpsk()), ["word"] * 200, Inverted(Awgn()), [20])[20]
    assert (point.value, point["measured_snr_db"]) == (0, pytest.approx(20, abs=0.2))


def test_the_equalisers_errors_allow_for_the_fade_estimates_error():
    rng, count = Rng(0), 100_000
    x = 2 * rng.normal(count, dtype=torch.complex64).sgn()
    truth = Ideal(Awgn()).carry(Frames(x, torch.tensor([count])), 10, rng).truth
    y = truth.symbols + 0.2**0.5 * rng.normal(count, dtype=torch.complex64) * x
    reception = truth._replace(symbols=y, fade_error=truth.fade_error + 0.2)
    for (guess, claimed), sent in [(reception.zero_forced(), x), (reception.equalised(), x / 2)]:
        assert abs((guess - sent).abs().square().mean() / claimed.mean() - 1) < 0.02


@pytest.mark.parametrize(
    ("k", "rate"),
    [(3832, 0.251), (3832, 0.333), (3832, 0.334), (3832, 0.1), (3816, 0.3), (40, 0.8)],
)
def test_ldpc_blocks_at_the_edges_of_sionnas_rules(k, rate):
    code = ChannelCode("ldpc", k, 2 * round(k / rate / 2), 2, CPU)
    bits = (Rng(0).uniform(1, k) < 0.5).float()
    assert torch.equal(code.decode(16 * code.encode(bits) - 8), bits)


def test_sionnas_import_leaves_a_scripts_seed_alone():
    script = (
        "import torch; from semcomm.text.sionna_blocks import sionna; torch.manual_seed(7); "
        "first = torch.get_rng_state(); sionna(); "
        "assert torch.equal(first, torch.get_rng_state())"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_open_link_is_task_send(semcomm):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "release-0.2" / "lm_jscc", "link")
    text = "Zoë signs the report.\n\nThis house debates a budget today!\n"
    Path("letter.txt").write_text(text, encoding="utf-8")
    _, out, _ = semcomm(
        "task=send run=link input=letter.txt snr_db=-6 channel=awgn seed=3 out=sent"
    )
    opened = open_link("link")
    received = opened.send(text, snr_db=-6, channel="awgn", seed=3)
    assert str(received) == received.text == out != text
    assert received.metrics == pytest.approx(scores("sent").to_dict())
    assert [len(line) for line in received.confidence] == [len(s.split()) for s in out.split("\n")]
    assert "sentence_bleu1" in repr(received)
    assert opened.send(text, math.inf, Rician(k=4)).text == text
    assert math.isnan(opened.send(" \n").value)
    with pytest.raises(UserError, match="no finished task=text run"):
        open_link("sent")
