import pytest

from semcomm.reports import writing


@pytest.fixture
def no_figures(monkeypatch):
    """They would take most of a short test's time."""
    monkeypatch.setattr(writing, "FIGURES", {})
