"""What a resume file may hold."""

from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest

from semcomm.errors import UserError
from semcomm.runs.checkpoints import Checkpoint


def saved_and_restored(state, path):
    restored = {}
    work = SimpleNamespace(state_dict=lambda: state, load_state_dict=restored.update)
    Checkpoint(path, work, 0).save()
    Checkpoint(path, work, 0)
    return restored


@pytest.mark.parametrize("kind", [np.float64, np.float32, np.int64, np.uint8, np.bool_])
def test_numpy_scalars_are_restored(tmp_path, kind):
    state = {"scores": [(kind(1), 0.5)]}
    assert saved_and_restored(state, tmp_path / "resume.pt") == state


@pytest.mark.parametrize("value", [Fraction(1, 2), np.array([None])])
def test_other_objects_are_never_built(tmp_path, value):
    with pytest.raises(UserError, match="damaged"):
        saved_and_restored({"value": value}, tmp_path / "resume.pt")
