"""Shell completion, asked as bash asks."""

import pytest

from helpers import SAMPLES, run


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("p", "parse prof pti"),
        ("prof export --type d", "db"),
        ("parse matmul.bin.gz --core a", "AIC AIV AIC-0 AIV-0 AIV-1"),
        ("stats ring --core AIV-0,aiv-", "AIV-0,AIV-0 AIV-0,AIV-1"),
        ("diff tail_bug/dump.bin --against-core AIV-3", "AIV-3"),
        ("check --core AIV-1", "AIV-1"),
        ("parse missing.bin --core A", "AIC AIV"),
    ],
)
def test_completion(line, offered, monkeypatch):
    asked = {
        "_DUMPVIEW_COMPLETE": "bash_complete",
        "COMP_WORDS": f"dumpview {line}",
        "COMP_CWORD": str(len(line.split())),
    }
    monkeypatch.chdir(SAMPLES)
    done = run(env=asked)
    assert done.out.split() == [f"plain,{word}" for word in offered.split()]
