import pytest

from semcomm.reports import capacity_figures, text_figures


@pytest.fixture
def no_figures(monkeypatch):
    """They would take most of a short test's time."""
    for module in (capacity_figures, text_figures):
        for name in vars(module):
            if name.startswith("draw_"):
                monkeypatch.setattr(module, name, lambda *arguments: None)
