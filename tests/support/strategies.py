"""Random kernel runs, and what reading them back must give."""

from collections import Counter

import numpy as np
from hypothesis import strategies as st

from dumpbuild import Dumped, Printed, Stamped


@st.composite
def tensors(draw, most=70):
    code = draw(st.sampled_from(["f2", "f4", "i1", "u2", "i4", "i8"]))
    rng = np.random.default_rng(draw(st.integers(0, 1 << 30)))
    values = rng.integers(0, 100, draw(st.integers(1, most))).astype(code)
    shape = draw(st.none() | st.lists(st.integers(1, 4), min_size=1, max_size=4))
    position = draw(st.sampled_from(["UB", "GM", "L1"]))
    return Dumped(draw(st.integers(0, 3)), values, shape=shape, position=position, addr=draw(st.integers(0, 2**32 - 1)))


messages = st.builds(Printed, st.sampled_from(["n=%d\n", "第%d块 "]), st.tuples(st.integers(-9, 10**12)), st.booleans())
stamps = st.builds(Stamped, st.integers(0, 70000), st.integers(0, 2**63))
calls = st.lists(tensors() | messages | stamps, min_size=1, max_size=25)


def expected(core, run):
    loops = Counter()
    for call in run:
        if isinstance(call, Dumped):
            fields = {"data_type": call.values.dtype.name, "position": call.position, "addr": call.addr}
            shape = list(call.shape) if call.shape else None
            fields.update(desc=call.desc, loop=loops[call.desc], shape=shape, values=call.values.tolist())
            loops[call.desc] += 1
            yield {"type": "tensor", "core": core, **fields}
        elif isinstance(call, Printed):
            yield {"type": "assert" if call.failed else "print", "core": core, "text": call.text % call.arguments}
        else:
            yield {"type": "timestamp", "core": core, "desc": call.desc, "cycle": call.cycle}


def assert_holds(records, wanted):
    found = [record for record in records if record["type"] not in ("head", "warning")]
    wanted = list(wanted)
    assert [{key: got.get(key) for key in want} for got, want in zip(found, wanted, strict=False)] == wanted
    assert len(found) == len(wanted)
