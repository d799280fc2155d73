"""Every public name can be learned from its docstring."""

import inspect
import re

import pytest

import semcomm
from semcomm import parts

GROUPS = ("channel", "estimator", "model", "data", "phy", "prior")


@pytest.mark.parametrize("name", semcomm.__all__)
def test_a_public_name_explains_its_arguments_and_has_an_example(name):
    target = getattr(semcomm, name)
    text = inspect.cleandoc(target.__doc__)
    assert ">>> import semcomm" in text.partition("\nExamples:")[2]
    has_own_arguments = not isinstance(target, type) or "__init__" in vars(target)
    arguments = inspect.signature(target).parameters if has_own_arguments else []
    explained = re.findall(r"(?m)^    \*{0,2}(\w+):", text)
    assert set(arguments) <= set(explained)


@pytest.mark.parametrize("group", GROUPS)
def test_every_option_is_a_public_name(group):
    for option in parts.options(group):
        if target := parts.option_file(group, option).get("_target_"):
            assert target.removeprefix("semcomm.") in semcomm.__all__
