"""A core that stopped early, as against one that was given less work."""

import numpy as np
import pytest

from dumpbuild import Dumped, Printed, Stamped, workspace
from helpers import run

VERSION = Printed("CANN Version: 8.3.RC1, TimeStamp: 20260115093000123\n")
CALLS = {
    "tensors": lambda letter, number: Dumped(ord(letter), np.ones(8, "f2")),
    "printf": lambda letter, number: Printed(f"{letter} %d\n", [number]),
    "time stamps": lambda letter, number: Stamped(70000 + ord(letter), number),
}
# A word is a core, and a letter is a call.
CASES = {
    "the last cores have a loop less": ("ABABAB ABABAB ABABAB ABAB ABAB", []),
    "the tail core has far fewer": ("ABABABAB ABABABAB AB", []),
    "the tail core is idle": ("AB AB AB -", []),
    "it is idle after the calls before the loop": ("PABAB PABAB P", []),
    "it has the calls after the loop": ("PABABZ PABABZ PABZ", []),
    "it has a call of its own for the tail": ("ABAB ABAB ABT", []),
    "the first core has fewer loops": ("AB ABAB ABAB", []),
    "the tail core has more": ("AB AB ABABAB", []),
    "the first core has more calls": ("ABABZ ABAB ABAB", []),
    "it ends in the middle of its loop": ("ABAB ABAB ABA", [2]),
    "it does so with more than most": ("ABABAB ABABA ABAB ABAB ABAB", [1]),
    "it lacks the calls after the loop": ("ABABZ ABABZ ABAB", [2]),
    "there is no loop": ("ABC ABC A", [2]),
    "it has fewer loops than cores on both sides": ("ABAB AB ABAB AB - ABAB ABAB AB", [1, 3, 4]),
}


@pytest.mark.parametrize("kind", CALLS)
@pytest.mark.parametrize("case", CASES)
def test_only_what_no_split_explains_is_noted(put, case, kind):
    words, stopped = CASES[case]
    cores = {
        core: [VERSION, *(CALLS[kind](letter, at) for at, letter in enumerate(word.strip("-")))]
        for core, word in enumerate(words.split())
    }
    findings = run("check", put(workspace(cores)), "-f", "json").json
    assert [found["core"] for found in findings if found["kind"] == "stopped_early"] == [f"AIV-{n}" for n in stopped]
