"""The text paper's two-phase Algorithm 1, with validation and resumable state."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import torch
from torch import Tensor
from tqdm import tqdm

from semcomm.compute.adam import Adam
from semcomm.compute.replay import Replay, can_replay
from semcomm.compute.resumable import Resumable
from semcomm.errors import TrainingFailed
from semcomm.estimators import Estimator
from semcomm.estimators.fitting import ADAPT_EVERY
from semcomm.parts import POSITIVE, Range
from semcomm.randomness import Rng
from semcomm.runs.device import fast_products
from semcomm.text.batches import Batches
from semcomm.text.corpus import Corpus
from semcomm.text.frames import FlatChannel, Frames, Reception, propagate
from semcomm.text.information import WARM_UP_STEPS, InformationTerm, measure
from semcomm.text.models import LearnedLink

WINDOW = 10  # steps between looks at the loss, which make a GPU wait


@dataclass(frozen=True)
class TrainingSettings:
    steps: Annotated[int, Range(1, 10**8)] = 600
    batch_size: Annotated[int, Range(1, 8192)] = 128
    learning_rate: Annotated[float, POSITIVE] = 3e-3
    # Most words are rare, and each sighting must count.
    lexicon_learning_rate: Annotated[float, POSITIVE] = 1e-2
    decay: bool = True  # a short warm-up, then a linear fall to zero
    snr_db: Annotated[tuple[float, float], Range(-40, 100)] = (0.0, 15.0)  # drawn by sentence
    # In the softmax's denominator; None for all.
    sampled_words: Annotated[int | None, Range(2, 10**7)] = 2048
    mi_weight: Annotated[float, Range(0, 1e6)] = 0.001  # λ
    mi_symbols: Annotated[int, Range(2, 65_536)] = 1024  # pairs that the critic sees in a step
    mi_learning_rate: Annotated[float, POSITIVE] = 1e-2
    validations: Annotated[int, Range(1, 10_000)] = 8
    validation_sentences: Annotated[int, Range(1, 10_000)] = 500


class Reading(NamedTuple):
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
        channel: FlatChannel,
        estimator: Estimator | None = None,
        seed: int = 0,
        settings: TrainingSettings = TrainingSettings(),
    ) -> None:
        self.link, self.channel, self.estimator = link, channel, estimator
        self.seed, self.settings = seed, settings
        self.batches = Batches(link.sendable(corpus, corpus.train), link, settings.batch_size)
        held_out = link.sendable(corpus, corpus.validation[: settings.validation_sentences])
        self.validation = list(Batches(held_out, link, settings.batch_size).epoch(0, 0))
        self.rng = Rng(seed, link.device, "training")
        lexicon = [p for name, p in link.named_parameters() if name.startswith("lexicon.")]
        others = [p for name, p in link.named_parameters() if not name.startswith("lexicon.")]
        self.optimizer = Adam(
            [(others, settings.learning_rate), (lexicon, settings.lexicon_learning_rate)],
            (0.9, 0.98),
        )
        self.information, streams = None, [self.rng]
        if estimator is not None:
            rng = Rng(seed, link.device, "information")
            self.information = InformationTerm(
                estimator, settings.mi_symbols, settings.mi_learning_rate, rng
            )
            with torch.no_grad():
                self.information.build(*self._send(next(self.batches.stream(seed)), rng))
            streams.append(rng)
        self.replay = Replay(streams, can_replay(link, channel, estimator))
        self.step, self.sentences, self.seconds = 0, 0, 0.0
        self.readings: list[Reading] = []
        self.best: dict[str, Any] = {"loss": math.inf}

    def _send(self, words: Tensor, rng: Rng) -> tuple[Tensor, Reception]:
        """The symbols of a batch end to end, and what arrives of them."""
        symbols = self.link.symbols(words)
        count, length = symbols.shape
        frames = Frames(symbols.flatten(), torch.full((count,), length, device=rng.device), length)
        low, high = self.settings.snr_db
        snr_db = low + (high - low) * rng.uniform(count)
        return frames.symbols, propagate(frames, self.channel, snr_db, rng)

    def _cross_entropy(
        self, words: Tensor, reception: Reception, sampled: int | None, rng: Rng
    ) -> Tensor:
        by_sentence = Reception(*(field.view(len(words), -1) for field in reception))
        return self.link.loss(words, by_sentence, sampled, rng)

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
        loss = self._cross_entropy(words, reception, settings.sampled_words, self.rng)
        loss = loss / typical_words
        if self.information is not None and len(sent) > 1:
            pairs = self.information.train_critic(sent, reception, warm_up)
            if settings.mi_weight:
                share = words.numel() / typical_words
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
        with fast_products():
            warm_up = term is not None and self.step < WARM_UP_STEPS
            loss, *pairs = self.replay(self._descend, words, warm_up)
        if term is not None and pairs and self.step % ADAPT_EVERY == 0:
            term.estimator.adapt(*pairs)
        self.step, self.sentences = self.step + 1, self.sentences + len(words)
        return loss

    @torch.no_grad()
    def validate(self) -> float:
        """Cross-entropy per word and MI per symbol, with the same fades and noise each time."""
        rng = Rng(self.seed, self.link.device, "validation")
        symbols, losses = [], []
        for words in self.validation:
            sent, reception = self._send(words, rng)
            symbols.append(sent)
            losses.append(self._cross_entropy(words, reception, None, rng))
        loss = float(torch.stack(losses).sum()) / sum(words.numel() for words in self.validation)
        measured = measure(
            self.estimator, torch.cat(symbols), self.channel, self.settings.snr_db, rng
        )
        self.readings.append(Reading(self.step, "validation_loss", loss))
        self.readings += [
            Reading(self.step, metric, float(value), float(stderr))
            for metric, (value, stderr) in measured.items()
        ]
        if loss < self.best["loss"]:
            weights = copy.deepcopy(self.link.state_dict())
            self.best = {"loss": loss, "step": self.step, "weights": weights}
        return loss

    def _train_until(self, stop: int, batches: Iterator[Tensor]) -> None:
        started = time.perf_counter()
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

    def parts(self) -> dict[str, Any]:
        parts = {"link": self.link, "optimizer": self.optimizer, "rng": self.rng}
        if (term := self.information) is not None:
            parts |= {
                "critic": term.estimator,
                "critic_adam": term.optimizer,
                "mi_rng": term.rng,
            }
        return parts

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {
            "counters": (self.step, self.sentences, self.seconds),
            "readings": [tuple(reading) for reading in self.readings],
            "best": self.best,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.step, self.sentences, self.seconds = state["counters"]
        self.readings = [Reading(*reading) for reading in state["readings"]]
        self.best = state["best"]
