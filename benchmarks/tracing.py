"""What `trace` adds to a script's time and memory."""

import sys
from importlib.util import find_spec
from pathlib import Path

from measure import best, command, report

_SOFTMAX = """
import numpy as np
x = np.random.uniform(-4, 4, [{rows}, 4096]).astype(np.float16)
wide = x.astype(np.float32)
for _ in range({turns}):
    powers = np.exp(wide - wide.max(-1, keepdims=True))
    wide = powers / powers.sum(-1, keepdims=True) * wide + 1
golden = wide.astype(np.float16)
"""
_LAYER_NORM = """
import torch
x = torch.randn(1024, 4096)
golden = torch.nn.functional.gelu(torch.nn.functional.layer_norm(x, [4096])).softmax(-1).half()
"""
_SCALARS = """
import {library} as library
x, out = library.ones(100_000).cumsum(0), library.zeros(100_000)
state = x[0]
for n in range(len(x)):
    state = state * 0.5 + x[n]
    out[n] = state
"""
ARRAYS = {
    "arrays of 16 MiB": _SOFTMAX.format(rows=1024, turns=1),
    "arrays of 128 MiB, over the budget": _SOFTMAX.format(rows=8192, turns=1),
    "a loop over arrays, over the budget": _SOFTMAX.format(rows=1024, turns=100),
    "fused calls of torch": _LAYER_NORM,
}
LOOPS = {f"100,000 turns over {name} scalars": _SCALARS.format(library=name) for name in ("numpy", "torch")}


def trace(folder: Path) -> None:
    """The peak of memory is that of the script's process. The command waits beside it, with about 40 MiB."""
    script = folder / "script.py"
    for work, text in {**ARRAYS, **LOOPS}.items():
        if "import torch" in text and not find_spec("torch"):
            continue
        script.write_text(text)
        plain, traced = best([sys.executable, script], command("trace -o", folder / "steps.npz", script), statuses=(0,))
        allowed = 2 * plain.seconds + 1 if work in ARRAYS else 10 * plain.seconds
        report(work, plain)
        unit = f"x the script, {traced.seconds / allowed:.2f} x its limit, {traced.mib - plain.mib:.0f} MiB more"
        report("  traced", traced, figure=traced.seconds / plain.seconds, unit=unit)
