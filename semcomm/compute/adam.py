"""Adam with all of its state on the device, so that a step can be replayed as a CUDA graph."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

MOMENTS = ("exp_avg", "exp_avg_sq", "step")


def _real(tensor: Tensor) -> Tensor:
    """The fused kernel takes a complex number as two real ones."""
    return torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor


class Adam:
    """torch's fused update, for groups of (parameters, learning_rate).

    Frozen parameters are left out. The class `torch.optim.Adam` would import the compiler, which
    adds a second to every start-up, and takes 1.6 times as long for a step of a small network.
    """

    def __init__(
        self, groups: Iterable[tuple[Iterable[Tensor], float]], betas: tuple[float, float]
    ) -> None:
        self.parameters: list[Tensor] = []
        self.groups, self.betas = [], betas
        for members, learning_rate in groups:
            if members := [p for p in members if p.requires_grad]:
                span = slice(len(self.parameters), len(self.parameters) + len(members))
                self.parameters += members
                precision = torch.float32 if members[0].is_cuda else torch.float64
                self.groups.append(
                    (span, learning_rate, members[0].new_tensor(learning_rate, dtype=precision))
                )
        for p in self.parameters:  # the kernel pairs weights and gradients by place in memory
            p.data = p.data.contiguous()
        self.values = [_real(p.data) if p.is_complex() else p for p in self.parameters]
        self.state = [
            {name: value.new_zeros(value.shape) for name in MOMENTS}
            | {"step": value.new_zeros((), dtype=torch.float32)}
            for value in self.values
        ]

    def scale_learning_rates(self, factor: float) -> None:
        """Use this multiple of each group's learning rate from now on."""
        for _, learning_rate, current in self.groups:
            current.fill_(learning_rate * factor)

    def gradients(self, loss: Tensor) -> list[Tensor]:
        """Of these parameters alone: those of other networks are not computed."""
        found = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        return [_real(gradient.to_dense()).contiguous() for gradient in found]

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor], divisor: Tensor | None = None) -> None:
        """Gradients are first divided by any `divisor`, within the same kernel."""
        for span, _, learning_rate in self.groups:
            first, second, steps = ([s[name] for s in self.state[span]] for name in MOMENTS)
            adam(
                *(self.values[span], list(gradients[span]), first, second, [], steps),
                fused=True,
                grad_scale=divisor,
                amsgrad=False,
                beta1=self.betas[0],
                beta2=self.betas[1],
                lr=learning_rate,
                weight_decay=0.0,
                eps=1e-8,
                maximize=False,
            )

    def state_dict(self) -> dict[str, Any]:
        return {"state": dict(enumerate(self.state))}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        for number, moments in saved["state"].items():
            for name in MOMENTS:
                self.state[number][name].copy_(moments[name])
