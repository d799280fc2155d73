"""Learned subword signals, received by Bayes' rule under a language model."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Annotated

import numpy as np
import torch
from torch import Tensor, nn

from semcomm.errors import require
from semcomm.parts import Range
from semcomm.randomness import Rng
from semcomm.text.confidence import KNOTS, fit_accuracy
from semcomm.text.corpus import Corpus
from semcomm.text.frames import FlatChannel, Reception, propagate
from semcomm.text.language import Language, tabulate_language
from semcomm.text.language.lattice import Lattice, Shortlist
from semcomm.text.language.ngram import NgramModel
from semcomm.text.language.subwords import BOUNDARY
from semcomm.text.link import Delivery, map_frames
from semcomm.text.models.cloze import TRUSTS, Cloze
from semcomm.text.models.codebook import Codebook
from semcomm.text.models.learned import LearnedLink
from semcomm.text.models.softmax import cross_entropy
from semcomm.text.tables import Tables

MAX_LIKELIHOODS = 2**24  # held at once while decoding
CLEANEST_NOISE = 1e-3  # assumed at least, since float32 can't resolve sharper likelihoods
AMPLE_NATS = 9.0  # per token: a channel that carries this much should lose nothing
MAX_PATHS = 2**17  # through one position of the lattice
MIN_SYMBOLS_PER_TOKEN = 1.0  # below it, two sentence lengths could share a frame length
CONFIDENCE_SENTENCES, CONFIDENCE_SNR_DB = 1200, (-6.0, 12.0)
BAND_EDGES = (2.5, 4.0, 5.5, 7.5)  # nats a token; raw confidence errs differently in each band


def _widen_accuracy(link: nn.Module, weights: dict[str, Tensor], *_: object) -> None:
    """Release 0.1 stored one curve for all bands."""
    if "accuracy" in weights:
        weights["accuracy"] = weights["accuracy"].expand_as(link.get_buffer("accuracy"))


class LmJscc(LearnedLink):
    """Each subword has a learned signal. The receiver knows the exact likelihood of every one.

    It combines that with an n-gram prior of the given `order`, over `candidates` tokens for each
    position, then with a network of width `context` (0 for none), and keeps each position's
    likeliest token. Extra subwords are charged: a sentence of T tokens gets ⌊T s⌋ symbols, with s
    set to meet `symbols_per_word`, and its real dimensions are dealt out evenly. Mean energy is 1
    over a corpus, not in each sentence.
    """

    accuracy: Tensor  # (bands, knots): the share of right words at each raw confidence

    def __init__(
        self,
        symbols_per_word: float = 8,
        vocabulary: Annotated[int, Range(400, 100_000)] = 16000,
        order: Annotated[int, Range(2, 8)] = 4,
        candidates: Annotated[int, Range(2, 256)] = 20,
        context: Annotated[int, Range(0, 1024)] = 64,
    ) -> None:
        super().__init__()
        require(
            candidates ** (order - 1) <= MAX_PATHS,
            f"model.candidates ** (model.order - 1) must be at most {MAX_PATHS:,}",
        )
        self.symbols_per_word, self.dimensions = symbols_per_word, math.ceil(2 * symbols_per_word)
        self.vocabulary, self.order, self.candidates = vocabulary, order, candidates
        self.context = context

    def tabulate(self, corpus: Corpus) -> Tables:
        # Kneser-Ney's lower orders are shaped for backing off, so bigrams need their own model.
        language = tabulate_language(corpus, self.vocabulary, ngrams=self.order, bigrams=2)
        return language | {"context": np.array([self.context])}

    def build(self, tables: Tables, device: torch.device) -> None:
        self.language, self.device = Language(tables), device
        self.keeps_form = self.language.keeps_form
        self.lattice = Lattice(self.language.ngrams, NgramModel(tables, "bigrams"), device)
        self.lexicon = Codebook(torch.tensor(tables["token_counts"]).float(), self.dimensions)
        (width,) = tables.get("context", [0])  # release 0.1 had no such network
        self.cloze = Cloze(len(self.language.subwords), int(width)) if width else None
        self.register_buffer("accuracy", torch.tensor(KNOTS).repeat(len(BAND_EDGES) + 1, 1))
        self.register_load_state_dict_pre_hook(_widen_accuracy)
        self.to(device)

    def numbers(self, sentences: list[str]) -> Iterable[list[int]]:
        return self.language.subwords.encode(sentences)

    def source_nats(self, sentences: list[str]) -> float:
        return self.language.nats(sentences)

    def calibrate(self, sentences: list[str]) -> dict[str, float]:
        lengths = np.array([len(tokens) for tokens in self.numbers(sentences)])
        wanted = self.symbols_per_word * self.words_in(sentences)
        # Rounding a frame down loses half a symbol on average.
        per_token = min((wanted + len(lengths) / 2) / lengths.sum(), self.dimensions / 2)
        require(
            per_token >= MIN_SYMBOLS_PER_TOKEN,
            f"symbols_per_word is {self.symbols_per_word:g}, but this text needs at least "
            f"{MIN_SYMBOLS_PER_TOKEN * lengths.sum() / self.words_in(sentences):.2f}",
        )
        self.configure({"symbols_per_token": float(per_token), "gain": 1.0})
        energy = float(self.transmit(sentences).symbols.abs().square().mean())
        return {"symbols_per_token": float(per_token), "gain": energy**-0.5}

    def configure(self, calibration: dict[str, float]) -> None:
        self.symbols_per_token, self.gain = calibration["symbols_per_token"], calibration["gain"]

    def _signals(self) -> Tensor:
        places = torch.arange(self.dimensions, device=self.device)
        return self.gain * self.lexicon.signals((2 * self.symbols_per_token - places).clamp(0, 1))

    def _slots(self, tokens: int) -> Tensor:
        """Where each real number of the frame lies in a grid (tokens, dimensions), flattened."""
        reals = 2 * math.floor(tokens * self.symbols_per_token)
        places = torch.arange(reals, device=self.device)
        token = ((places + 1) * tokens - 1) // reals
        return token * self.dimensions + places - token * reals // tokens

    def symbols(self, tokens: Tensor) -> Tensor:
        grid = nn.functional.embedding(tokens, self._signals()).flatten(1)
        sent = grid.index_select(1, self._slots(tokens.shape[1]))
        return torch.view_as_complex(sent.view(len(tokens), -1, 2))

    def _evidence(self, reception: Reception, tokens: int) -> tuple[Tensor, Tensor]:
        """e (sentences, tokens, 2 d) and c (size, 2 d) with ln p(y | token) = e · c + constant."""
        equalised, variance = reception.zero_forced()
        precision = (1 / variance.clamp(min=CLEANEST_NOISE)).repeat_interleave(2, 1)
        terms = torch.stack(
            [2 * precision * torch.view_as_real(equalised).flatten(1), -precision], 1
        )
        grid = terms.new_zeros(len(terms), 2, tokens * self.dimensions)
        grid = grid.index_copy(2, self._slots(tokens), terms).unflatten(2, (tokens, -1))
        signals = self._signals()
        return grid.transpose(1, 2).flatten(2), torch.cat([signals, signals.square()], 1)

    def _carried(self, reception: Reception) -> Tensor:
        """(sentences,): the channel's capacity in nats a token."""
        snr = reception.fades.abs().square() / reception.noise_variance.clamp(min=1e-6)
        return self.symbols_per_token * snr.log1p().mean(1)

    def _bands(self, reception: Reception) -> list[int]:
        return np.digitize(self._carried(reception).tolist(), BAND_EDGES).tolist()

    def loss(self, tokens: Tensor, reception: Reception, sampled: int | None, rng: Rng) -> Tensor:
        """(1 - p^q) / q for the right token's probability p: cross-entropy as q falls to 0.

        q rises to 1, the error probability, as the channel worsens. Cross-entropy there would spend
        the energy on rare words that are lost anyway. The context network adds its own loss.
        """
        book = self.lexicon
        evidence, signatures = self._evidence(reception, tokens.shape[1])
        context, own = book.neighbour_prior(tokens)
        hidden = torch.cat([evidence, context], 2).flatten(0, 1)
        vectors = torch.cat([signatures, own], 1)
        nats = cross_entropy(hidden, vectors, book.frequency.log(), tokens.flatten(), sampled, rng)
        q = (1 - self._carried(reception)[:, None] / AMPLE_NATS).clamp(min=0.02)
        loss = (-(-q * nats.view_as(tokens)).expm1() / q).sum()
        if self.cloze is None:
            return loss
        return loss + self.cloze.loss(tokens, book.frequency.log(), sampled, rng)

    def _shortlists(self, reception: Reception) -> Iterator[Shortlist]:
        """For frames of one length, as many at a time as memory allows."""
        tokens = math.ceil(reception.symbols.shape[1] / self.symbols_per_token - 1e-9)
        evidence, signatures = self._evidence(reception, tokens)
        widest = max(len(signatures), self.candidates ** (self.order - 1))
        for part in evidence.split(max(1, MAX_LIKELIHOODS // (tokens * widest))):
            logits = signatures @ part.permute(1, 2, 0)
            logits[:, BOUNDARY] = -torch.inf
            likelihood = logits.sub_(logits.amax(1, keepdim=True)).clamp_(min=-40).exp_()
            likelihood[:, BOUNDARY] = 0
            yield self.lattice.shortlist(likelihood, self.candidates)

    def _likeliest(self, shortlist: Shortlist, trust: float | None = None) -> tuple[Tensor, Tensor]:
        if self.cloze is not None:
            weight = self.cloze.trust if trust is None else trust
            refined = self.cloze.refine(shortlist, self.lexicon.frequency.log(), weight)
            shortlist = shortlist._replace(posterior=refined)
        return shortlist.likeliest()

    def _delivery(self, tokens: list[int], posteriors: list[float]) -> Delivery:
        """A word is as sure as its least sure token."""
        subwords = self.language.subwords
        spelled = [subwords.spellings[token] for token in tokens]
        by_byte = [p for p, spelling in zip(posteriors, spelled, strict=True) for _ in spelling]
        text, raw, end, last = b"".join(spelled).decode(errors="surrogateescape"), [], 0, 0
        for word in re.finditer(r"\S+", text):
            start = end + len(text[last : word.start()].encode())
            end, last = start + len(word[0].encode(errors="surrogateescape")), word.end()
            raw.append(min(by_byte[start:end]))
        return Delivery(subwords.decode(tokens), raw)

    @torch.no_grad()
    def decode(self, reception: Reception) -> list[Delivery]:
        deliveries: list[Delivery] = []
        for best, posteriors in map(self._likeliest, self._shortlists(reception)):
            deliveries += map(self._delivery, best.tolist(), posteriors.tolist())
        accuracy = self.accuracy.cpu().numpy()
        return [
            Delivery(text, np.interp(raw or [], KNOTS, accuracy[band]).tolist())
            for (text, raw), band in zip(deliveries, self._bands(reception), strict=True)
        ]

    def _best_trust(self, sentences: list[str], reception: Reception, lengths: Tensor) -> float:
        """The weight of the context network at which most tokens arrive right."""

        def guess(frames: Reception) -> Tensor:
            return torch.cat(
                [
                    torch.stack([self._likeliest(shortlist, trust)[0] for trust in TRUSTS], 1)
                    for shortlist in self._shortlists(frames)
                ]
            ).cpu()

        pairs = zip(map_frames(guess, reception, lengths), self.numbers(sentences), strict=True)
        right = np.sum([(guesses.numpy() == sent).sum(1) for guesses, sent in pairs], 0)
        return TRUSTS[right.argmax()]

    @torch.no_grad()
    def finish(self, validation: list[str], channel: FlatChannel, rng: Rng) -> None:
        """Fit trust and confidence, over SNRs at which words go both right and wrong."""
        sentences, (low, high) = validation[:CONFIDENCE_SENTENCES], CONFIDENCE_SNR_DB
        frames = self.transmit(sentences)
        reception = propagate(
            frames, channel, low + (high - low) * rng.uniform(len(sentences)), rng
        )
        if self.cloze is not None:
            some = frames.lengths[: len(sentences) // 3 + 1]
            self.cloze.trust.fill_(self._best_trust(sentences[: len(some)], reception, some))
        self.accuracy.copy_(torch.tensor(KNOTS))
        deliveries = self.receive(reception, frames.lengths)
        bands = np.array(map_frames(self._bands, reception, frames.lengths))
        for band, curve in enumerate(self.accuracy):
            chosen = np.flatnonzero(bands == band)
            fitted = fit_accuracy([sentences[i] for i in chosen], [deliveries[i] for i in chosen])
            curve.copy_(torch.tensor(fitted))
