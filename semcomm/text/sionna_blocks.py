"""Using Sionna without touching the caller's random state, or depending on Sionna's settings."""

from types import ModuleType

import torch

from semcomm.runs.device import usable_gpus


def sionna() -> ModuleType:
    """`sionna.phy`. Its import takes seconds and reseeds torch, so it comes late and is undone."""
    with torch.random.fork_rng(devices=range(usable_gpus())):
        import sionna.phy

    return sionna.phy


def placed_on(device: torch.device) -> dict[str, str]:
    """The arguments that give a Sionna block its own device and precision."""
    name = "cpu" if device.type == "cpu" else f"cuda:{device.index or 0}"
    return {"device": name, "precision": "single"}
