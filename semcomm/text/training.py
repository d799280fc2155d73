"""The text paper's two-phase Algorithm 1, with validation and resumable state."""

import copy
import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import torch
from torch import Tensor
from tqdm import tqdm

from semcomm.compute.adam import Adam
from semcomm.compute.products import fast_products
from semcomm.compute.replay import Replay, can_replay
from semcomm.compute.resumable import Resumable
from semcomm.errors import TrainingFailed, require
from semcomm.estimators import Estimator
from semcomm.estimators.fitting import ADAPT_EVERY
from semcomm.randomness import Rng, seeded_globals
from semcomm.result import Quantity
from semcomm.text import terms, training_checks
from semcomm.text.batches import Batches
from semcomm.text.corpus import Corpus
from semcomm.text.frames import Frames, Reception
from semcomm.text.information import WARM_UP_STEPS, InformationTerm, estimate_flag, measure
from semcomm.text.isolation import isolated
from semcomm.text.learned import LearnedLink, ParameterGroups
from semcomm.text.phy import PhysicalLayer
from semcomm.text.settings import TrainingSettings
from semcomm.text.weights import with_pretrained, without_pretrained

CROSS_ENTROPY = "cross_entropy"  # the one term of a loss that is in nats
WINDOW = 10  # steps between checks of the loss, which make a GPU wait


class Measurement(NamedTuple):
    step: int
    metric: str
    value: float
    stderr: float | None = None


class Trainer(Resumable):
    """Trains a built and configured link, and leaves it with the weights that validated best."""

    def __init__(
        self,
        link: LearnedLink,
        corpus: Corpus,
        phy: PhysicalLayer,
        estimator: Estimator | None = None,
        seed: int = 0,
        settings: TrainingSettings = TrainingSettings(),
        pretrained: Mapping[str, int] | None = None,
    ) -> None:
        self.link, self.corpus, self.phy, self.estimator = link, corpus, phy, estimator
        self.seed, self.settings, self.pretrained = seed, settings, pretrained or {}
        low, high = settings.snr_db
        self.only_snr_db = low if low == high else None
        self.batches, held_out = self._batches(corpus.train), corpus.validation
        self.validation = list(self._batches(held_out[: settings.validation_sentences]).epoch(0, 0))
        self.rng = Rng(seed, link.device, "training")
        link.hold_to(phy.qam)
        self._tell((low + high) / 2)
        with terms.evaluating(link, seed):
            training_checks.check(link, self.batches, self._trial_loss)
        self.optimizer = Adam(self._parameter_groups(), (0.9, 0.98))
        self.information, streams = None, [self.rng]
        if estimator is not None:
            require(link.sends_own_symbols, "model hands over bits: choose estimator=none")
            rng = Rng(seed, link.device, "information")
            self.information = InformationTerm(
                estimator, settings.mi_symbols, settings.mi_learning_rate, rng
            )
            with terms.evaluating(link, seed):
                self.information.build(*self._send(next(self.batches.stream(seed)), rng))
            streams.append(rng)
        self.replay = Replay(
            streams, can_replay(link, phy, phy.channel, estimator) and not phy.tells_snr
        )
        self.step, self.sentences, self.seconds = 0, 0, 0.0
        self.readings: list[Measurement] = []
        self.best: dict[str, Any] = {"loss": math.inf}
        self._enter_training_mode()

    def _batches(self, normalised: list[str]) -> Batches:
        sentences, known = self.link.sendable(self.corpus, normalised), self.corpus.labels
        labels = (
            dict(zip(sentences, map(known.__getitem__, normalised), strict=True)) if known else {}
        )
        return Batches(sentences, self.link, self.settings.batch_size, labels)

    def _tell(self, snr_db: float) -> None:
        self.link.known_snr_db = snr_db if self.phy.tells_snr else None

    def _parameter_groups(self) -> ParameterGroups:
        """Each parameter that isn't frozen, once, at the rate that the link names for it."""
        groups = self.link.parameter_groups(self.settings)
        named = {parameter: rate for members, rate in groups for parameter in members}
        trainable = [parameter for parameter in self.link.parameters() if parameter.requires_grad]
        require(trainable, "model has no weights to train: subclass Link, not LearnedLink")
        usual = [parameter for parameter in trainable if parameter not in named]
        return [(usual, self.settings.learning_rate)] + [
            ([parameter for parameter in trainable if named.get(parameter) == rate], rate)
            for rate in dict.fromkeys(named.values())
        ]

    def _enter_training_mode(self) -> None:
        """Frozen networks that the link has put in evaluation mode stay in it."""
        fixed = [
            module
            for module in self.link.modules()
            if not module.training and {p.requires_grad for p in module.parameters()} == {False}
        ]
        self.link.train()
        for module in fixed:
            module.eval()
        modules = self.link.modules()
        self.batch_norms = [m for m in modules if m.training and hasattr(m, "running_mean")]

    def _trial_loss(self, words: Tensor) -> Tensor:
        rng = Rng(self.seed, self.link.device, "checks")
        found = self._loss(words, *self._send(words, rng), self.settings.sampled_words, rng)
        require(
            found and all(isinstance(term, Tensor) and term.ndim == 0 for term in found.values()),
            "model: `loss` must return one number for the batch, or a dict of such tensors",
        )
        require(
            all(str(name).isidentifier() for name in found),
            f"model: `loss` has the terms {list(found)}; give them names such as variables have",
        )
        return reduce(torch.add, found.values())

    def _symbols(self, words: Tensor) -> Tensor:
        return self.link.modulated(
            self.link.symbols(self.batches.tokens(words)).to(torch.complex64)
        )

    def _send(self, words: Tensor, rng: Rng) -> tuple[Tensor, Reception]:
        return self._carry(self._symbols(words), rng)

    def _carry(self, symbols: Tensor, rng: Rng) -> tuple[Tensor, Reception]:
        """A batch's symbols end to end, and what arrives of them."""
        count, length = symbols.shape
        frames = Frames(symbols.flatten(), torch.full((count,), length, device=rng.device), length)
        told = self.link.known_snr_db
        low, high = self.settings.snr_db if told is None else (told, told)
        snr_db = low + (high - low) * rng.uniform(count)
        energy = self.link.training_energy(symbols)
        return frames.symbols, self.phy.carry(frames, snr_db, rng, energy).reception

    def _loss(
        self, words: Tensor, sent: Tensor, reception: Reception, sampled: int | None, rng: Rng
    ) -> dict[str, Tensor]:
        """Its terms by name, each summed over the batch."""
        by_sentence = Reception(*(field.view(len(words), -1) for field in reception))
        given = self.link.loss_input(sent.view(len(words), -1), by_sentence)
        labels = {"labels": words[:, -1]} if self.batches.has_labels else {}
        found = self.link.loss(self.batches.tokens(words), given, sampled, rng, **labels)
        return found if isinstance(found, dict) else {CROSS_ENTROPY: found}

    def _rate_factor(self) -> float:
        steps = self.settings.steps
        rising, falling = (self.step + 1) / min(40, steps / 5), 1.5 * (1 - self.step / steps)
        return min(1.0, rising, falling) if self.settings.decay else 1.0

    def _descend(self, words: Tensor, warm_up: bool) -> tuple[Tensor, ...]:
        """The loss, and any pairs that the critic saw."""
        settings = self.settings
        pairs: tuple[Tensor, ...] = ()
        sent, reception = self._send(words, self.rng)
        # A fixed divisor gives every word one weight, whatever the length of its batch.
        typical_words = settings.batch_size * self.batches.mean_length
        by_name = self._loss(words, sent, reception, settings.sampled_words, self.rng)
        loss = reduce(torch.add, by_name.values()) / typical_words
        if self.information is not None and len(sent) > 1:
            pairs = self.information.train_critic(sent, reception, warm_up)
            if settings.mi_weight:
                share = self.batches.tokens(words).numel() / typical_words
                loss = loss + settings.mi_weight * share * self.information.loss(sent, reception)
        gradients = self.optimizer.gradients(loss)
        norm = torch.nn.utils.get_total_norm(gradients, foreach=True)
        self.optimizer.step(gradients, divisor=(norm + 1e-6).clamp(min=1))
        return loss.detach(), *pairs

    def train_step(self, words: Tensor) -> Tensor:
        """Both phases on one batch (sentences, length). Returns the loss."""
        factor, term = self._rate_factor(), self.information
        self.optimizer.scale_learning_rates(factor)
        if term is not None:
            term.scale_learning_rate(self.step, factor)
        for norm in self.batch_norms:  # one sentence is too few for batch statistics
            norm.train(len(words) > 1)
        if self.phy.tells_snr:  # a batch's frames have one length, and so they share an SNR
            low, high = self.settings.snr_db
            self._tell(low + (high - low) * float(self.rng.uniform(1)))
        with fast_products(self.link.device):
            warm_up = term is not None and self.step < WARM_UP_STEPS
            loss, *pairs = self.replay(self._descend, words, warm_up)
        if term is not None and pairs and self.step % ADAPT_EVERY == 0:
            term.estimator.adapt(*pairs)
        self.step, self.sentences = self.step + 1, self.sentences + len(words)
        return loss

    def validate(self) -> float:
        """The loss per token and MI per symbol, with the same fades and noise each time."""
        rng, (low, high) = Rng(self.seed, self.link.device, "validation"), self.settings.snr_db

        def told() -> Iterator[Tensor]:
            for number, words in enumerate(self.validation):
                self._tell(low + (high - low) * (number + 0.5) / len(self.validation))
                yield words

        with terms.evaluating(self.link, self.seed):
            with isolated(self.link) as withheld:
                symbols = [self._symbols(words) for words in told()]
            with isolated(self.link, withheld):
                losses = [
                    self._loss(words, *self._carry(sent, rng), None, rng)
                    for words, sent in zip(told(), symbols, strict=True)
                ]
        tokens = sum(self.batches.tokens(words).numel() for words in self.validation)
        by_name = {
            name: float(torch.stack([each[name] for each in losses if name in each]).sum()) / tokens
            for name in dict.fromkeys(name for each in losses for name in each)
        }
        loss = sum(by_name.values())
        sent = torch.cat([batch.flatten() for batch in symbols])
        energy = self.link.training_energy(sent)
        length = len(sent) // sum(map(len, self.validation))  # of a frame, which sets its pilots
        measured = {}
        if self.link.sends_own_symbols:
            measured = measure(self.estimator, sent, self.phy, (low, high), rng, energy, length)
        self.readings.append(Measurement(self.step, "validation_loss", loss))
        if list(by_name) != [CROSS_ENTROPY]:
            self.readings += [Measurement(self.step, f"loss_{n}", v) for n, v in by_name.items()]
        self.readings += [
            Measurement(self.step, metric, float(value), float(stderr))
            for metric, (value, stderr) in measured.items()
        ]
        if loss < self.best["loss"]:
            weights = copy.deepcopy(self.link.state_dict())
            self.best = {"loss": loss, "step": self.step, "weights": weights}
        return loss

    def _train_until(self, stop: int, batches: Iterator[Tensor]) -> None:
        started = time.perf_counter()
        # Dropout draws from the global generator. Seeded by the step, it resumes with no state.
        with seeded_globals(self.seed, f"step {self.step}", self.link.device):
            losses = [self.train_step(next(batches)) for _ in range(self.step, stop)]
        finite = torch.stack(losses).isfinite().tolist()
        if not all(finite):
            raise TrainingFailed(stop - len(finite) + finite.index(False) + 1)
        self.seconds += time.perf_counter() - started

    def run(self, checkpoint: Callable[[], None] = lambda: None) -> None:
        """Train to the last step. `checkpoint` is called wherever `state_dict` can resume."""
        steps, validations = self.settings.steps, self.settings.validations
        batches = self.batches.stream(self.seed, self.step)
        due = {math.ceil(steps * (i + 1) / validations) for i in range(validations)}
        due |= {2**n for n in range(min(due).bit_length()) if self.settings.validate_early}
        with tqdm(
            total=steps, initial=self.step, desc="training", leave=False, disable=None
        ) as bar:
            for stop in sorted({*due, *range(WINDOW, steps, WINDOW)}):
                if stop > self.step:
                    self._train_until(stop, batches)
                    bar.update(stop - bar.n)
                    if stop in due:
                        bar.set_postfix(validation_loss=self.validate())
                    checkpoint()
        if "weights" not in self.best:
            raise TrainingFailed(self.step)
        self.link.load_state_dict(self.best["weights"])

    def finish(self) -> dict[str, float]:
        """Calibrate the trained link again, and let it fit itself to held-out text."""
        link, rng = self.link.eval(), Rng(self.seed, self.link.device, "confidence")
        calibration = terms.calibrate(link, self.corpus, self.phy)
        with terms.evaluating(link, self.seed), torch.enable_grad():
            link.finish(terms.calibration_text(link, self.corpus), self.phy, rng)
        return calibration

    def trace(self) -> list[Quantity]:
        """Each validation's measurements; and the capacity, where training has one SNR."""
        (low, high), known, found = self.settings.snr_db, self.phy.has_theory, []
        capacity = self.phy.capacity(high) if known else math.inf
        unitless = {r.metric for r in self.readings if r.metric.startswith("loss_")}
        unitless = unitless and (unitless | {"validation_loss"}) - {f"loss_{CROSS_ENTROPY}"}
        for step, metric, value, stderr in self.readings:
            unit = "" if metric in unitless else "nats"
            flag = estimate_flag(value, stderr or 0, capacity) if metric == "estimate" else ""
            found.append(Quantity(metric, value, stderr, unit, flag=flag, step=step))
        return found + [Quantity("upper", capacity, kind="exact")] * (known and low == high)

    def summary(self) -> list[Quantity]:
        """The measurements of the weights that were kept."""
        kept = (None, self.best["step"])
        return [replace(quantity, step=None) for quantity in self.trace() if quantity.step in kept]

    def speed(self) -> list[Quantity]:
        return [
            Quantity("train_sentences_per_second", self.sentences / self.seconds, unit="1/s"),
            Quantity("train_seconds", self.seconds, unit="s"),
        ]

    def parts(self) -> dict[str, Any]:
        parts = {"link": self.link, "optimizer": self.optimizer, "rng": self.rng}
        if (term := self.information) is not None:
            parts |= {"critic": term.estimator, "critic_adam": term.optimizer, "mi_rng": term.rng}
        return parts

    def state_dict(self) -> dict[str, Any]:
        state, best = super().state_dict(), dict(self.best)
        if self.pretrained:
            for holder, key in ((state, "link"), (best, "weights")):
                if key in holder:
                    holder[key] = without_pretrained(holder[key], self.pretrained)
        return state | {
            "counters": (self.step, self.sentences, self.seconds),
            "readings": [tuple(reading) for reading in self.readings],
            "best": best,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for holder, key in ((state, "link"), (state["best"], "weights")):
            if self.pretrained and key in holder:
                holder[key] = with_pretrained(holder[key], self.link, self.pretrained)
        super().load_state_dict(state)
        self.step, self.sentences, self.seconds = state["counters"]
        self.readings = [Measurement(*reading) for reading in state["readings"]]
        self.best = state["best"]
