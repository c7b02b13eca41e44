import pytest

from dumpview.numtext import loops, reference


@pytest.fixture(params=dict.fromkeys([loops, reference]), ids=lambda module: module.__name__.rpartition(".")[2])
def either_loop(request, monkeypatch):
    """Runs a test with the compiled printer, if that is in use, and with its twin."""
    monkeypatch.setattr(loops, "format_rows", request.param.format_rows)
