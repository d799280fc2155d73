"""Which channels, inputs and estimators go together, from what each declares."""

from semcomm.capacity.inputs import InputModel
from semcomm.channels import Channel
from semcomm.errors import require
from semcomm.estimators import Estimator
from semcomm.estimators.fitting import EVALUATION_BATCH, MIN_EVALUATION_BATCHES

MAX_NUMBERS = 2**29  # held at once over all trials; with their gradients, about 8 GB
LAW_NUMBERS = 2**19  # for each trial and input dimension: the final law, in float64


def require_fit(channel: Channel, model: InputModel, estimator: Estimator) -> None:
    is_scalar = channel.input_dim == 1
    can_move = channel.differentiable or not model.needs_score or estimator.gives_log_ratio
    for fits, part, reason, choices in (
        (
            model.has_memory or not channel.memory,
            model,
            "a channel with memory",
            "model=nit_lstm or stream",
        ),
        (
            channel.is_stepped or not channel.memory,
            model,
            "a channel without `step`",
            "model=stream",
        ),
        (
            model.keeps_to_support or channel.support is None,
            model,
            "a channel with fixed inputs",
            "model=grid",
        ),
        (model.takes_vectors or is_scalar, model, "a vector input", "model=nit or grid"),
        (
            channel.differentiable or not model.needs_gradient,
            model,
            "a channel without a gradient",
            "model=grid, atoms or nit",
        ),
        (
            estimator.reads_sequences or not model.has_memory,
            estimator,
            "an input with memory",
            "estimator=dine_lstm",
        ),
        (can_move, estimator, "a channel without a gradient", "estimator=mine, or model=grid"),
        (estimator.takes_vectors or is_scalar, estimator, "a vector input", "estimator=mine"),
    ):
        group = "model" if part is model else "estimator"
        require(fits, f"the {group} {type(part).__name__} doesn't fit {reason}; choose {choices}")


def require_size(
    channel: Channel,
    model: InputModel,
    estimator: Estimator,
    trials: int,
    batch_size: int,
    samples: int,
) -> None:
    """Refuses what wouldn't fit in memory, before anything is built."""
    least = estimator.min_batch_size
    require(
        min(batch_size, samples // MIN_EVALUATION_BATCHES) >= least,
        f"the estimator {type(estimator).__name__} needs a train.batch_size of at least {least}, "
        f"and eval.samples of at least {least * MIN_EVALUATION_BATCHES}",
    )
    rows = max(batch_size, EVALUATION_BATCH // 4)  # evaluation keeps no gradients
    numbers = trials * (
        model.numbers(rows) + estimator.numbers(rows) + LAW_NUMBERS * channel.input_dim
    )
    require(
        numbers <= MAX_NUMBERS,
        f"this search would hold about {numbers:,} numbers at once, and the limit is "
        f"{MAX_NUMBERS:,}: lower trials, train.batch_size, or a width, depth or count of "
        "negatives of the model or the estimator",
    )
