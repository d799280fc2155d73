"""Autoregressive decoding: each word is predicted from the words decoded before it."""

from collections.abc import Callable

import torch
from torch import Tensor

from semcomm.text.models.lexicon import Lexicon
from semcomm.text.top_rows import top_rows

DecoderState = dict[str, Tensor]  # the first axis of every entry is the sentence


def beam_search(
    lexicon: Lexicon,
    predict: Callable[[Tensor, DecoderState, int], Tensor],
    state: DecoderState,
    length: int,
    beam: int,
) -> Tensor:
    """The likeliest word numbers (sentences, length) among `beam` candidates; 1 is greedy."""
    beam = min(beam, len(lexicon.words))
    count = len(next(iter(state.values())))
    previous = lexicon.first_input(count)
    words = previous.new_zeros(count, 0, dtype=torch.long)
    totals = previous.new_zeros(count, 1, 1)
    for position in range(length):
        logits = lexicon.logits(predict(previous, state, position)[:, 0])
        chosen = top_rows(logits, beam)
        if beam > 1:
            gains = logits.T.gather(1, chosen) - logits.logsumexp(0)[:, None]
            scores = totals + gains.view(count, -1, beam)
            best, flat = scores.flatten(1).topk(beam)
            first_row = torch.arange(count, device=flat.device)[:, None] * scores.shape[1]
            parent = (first_row + flat // beam).flatten()
            state = {name: value[parent] for name, value in state.items()}
            chosen = chosen.view(count, -1).gather(1, flat).view(-1, 1)
            words, totals = words[parent], best[..., None]
        words = torch.cat([words, chosen], 1)
        previous = lexicon(chosen)
    return words[::beam]
