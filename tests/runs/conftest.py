import sys

import pytest

from semcomm.reports import writing


@pytest.fixture(autouse=True)
def _no_figures(monkeypatch):
    """They would take most of these tests' time."""
    monkeypatch.setattr(writing, "FIGURES", {})


@pytest.fixture(autouse=True)
def forget_modules(tmp_path):
    """As a new process would."""

    def forget():
        for name, module in list(sys.modules.items()):
            if str(vars(module).get("__file__")).startswith(str(tmp_path)):
                del sys.modules[name]
        sys.path_importer_cache.clear()

    yield forget
    forget()
