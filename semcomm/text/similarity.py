"""Sentence-embedding similarity, from the `similarity` extra."""

import numpy as np
import torch

from semcomm.errors import UserError
from semcomm.text.metrics import Score, mean_score


class Similarity:
    """Cosine between embeddings. Unrelated sentences score well above 0, so a floor comes too."""

    def __init__(self, model: str, sent: list[str], device: torch.device) -> None:
        from sentence_transformers import SentenceTransformer

        try:
            self.model = SentenceTransformer(model, device=str(device))
        except OSError:
            raise UserError(f"eval.similarity_model: cannot load {model}") from None
        self.known: dict[str, np.ndarray] = {}  # many sentences arrive unchanged
        self.sent = self._embed(sent)

    def _embed(self, sentences: list[str]) -> np.ndarray:
        if new := [sentence for sentence in dict.fromkeys(sentences) if sentence not in self.known]:
            vectors = self.model.encode(new, normalize_embeddings=True, show_progress_bar=False)
            self.known.update(zip(new, vectors, strict=True))
        return np.stack([self.known[sentence] for sentence in sentences])

    def of(self, received: list[str]) -> np.ndarray:
        """One cosine for each sentence that this was made with."""
        return (self.sent * self._embed(received[: len(self.sent)])).sum(1)

    def floor(self) -> Score:
        unrelated = np.roll(self.sent, 1, axis=0)  # the sentences are in random order
        return mean_score((self.sent * unrelated).sum(1))
