"""The last thing that each core printed or dumped, which says how far a crashed block came."""

from typing import NamedTuple

import numpy as np

from dumpview.analysis.check.asserts import without_core
from dumpview.messages import Text
from dumpview.model.batch import Batch, MessageRows, TensorRows
from dumpview.model.columns import rows_by_group
from dumpview.model.names import checkpoint_name
from dumpview.model.records import CoreLaunch, Fault, Head

_RUNTIMES_OWN = ("CANN Version", "[WARNING]: CANN TimeStamp")
_MAX_QUOTED = 200  # characters


class Output(NamedTuple):
    """A print, or else a tensor."""

    batch_number: int
    place: int
    core: str | None
    text: str | None = None
    desc: int | None = None
    label: str | None = None
    loop: int = 0

    def in_words(self) -> str:
        if self.text is not None:
            template = "{core} last printed: {text}" if self.core else "the last message in the log: {text}"
            return Text(template, core=self.core, text=self.text[-_MAX_QUOTED:])
        template = (
            "{core} last dumped {name}, loop {loop}" if self.core else "the last tensor in the log: {name}, loop {loop}"
        )
        return Text(template, core=self.core, name=checkpoint_name(self.desc, self.label), loop=self.loop)


class _Launch(NamedTuple):
    source: str
    number: int | None


class LastOutputs:
    def __init__(self) -> None:
        self._outputs: dict[_Launch, dict[str | None, Output]] = {}  # by core
        self._op_types: dict[_Launch, str] = {}
        self._batch_number = 0

    def add(self, batch: Batch) -> None:
        self._batch_number += 1
        self._add_tensors(batch.tensors)
        self._add_prints(batch.messages)
        for _, record in batch.others:
            if isinstance(record, Head) and record.op_type:
                self._op_types[_Launch(record.source, record.launch)] = record.op_type

    def of(self, fault: Fault) -> Output | None:
        """That of the fault's block; or, if it names none, that of the whole launch."""
        launch = self._launch_of(fault)
        if not launch or not _may_be_same_kernel(self._op_types.get(launch), fault.kernel):
            return None
        outputs = self._outputs[launch]
        if fault.block is None:
            return max(outputs.values(), key=_sequence)
        has_both_types = {"AIC", "AIV"} <= {(core or "")[:3] for core in outputs}
        cores = _cores_of(fault, fault.block, has_both_types)
        return next((outputs[core] for core in cores if core in outputs), None)

    def _launch_of(self, fault: Fault) -> _Launch | None:
        own = _Launch(fault.source, fault.launch)
        if own in self._outputs:
            return own
        sources = {launch.source for launch in self._outputs}
        if len(sources) == 1 and fault.source not in sources:  # the dump went to files, and the crash to the console
            return next(reversed(self._outputs))
        return None

    def _add_tensors(self, rows: TensorRows) -> None:
        last_rows = np.full(len(rows.shared_fields), -1)
        np.maximum.at(last_rows, rows.shared_index, np.arange(len(rows)))
        for row in last_rows[last_rows >= 0].tolist():
            shared = rows.shared_of(row)
            desc = None if shared.desc is None else int(rows.desc[row])
            place, loop = int(rows.place[row]), int(rows.loop[row])
            output = Output(self._batch_number, place, shared.core, desc=desc, label=shared.label, loop=loop)
            self._keep_if_later(shared._core_launch, output)

    def _add_prints(self, rows: MessageRows) -> None:
        if not len(rows):
            return
        for own in rows_by_group(rows.shared_index):
            shared = rows.shared_fields[rows.shared_index[own[0]]]
            if shared.type != "print":
                continue
            for row in own[::-1]:
                text = without_core(rows.texts[row]).rpartition("\n")[2]
                if text and not text.startswith(_RUNTIMES_OWN):
                    output = Output(self._batch_number, int(rows.place[row]), shared.core, text=text)
                    self._keep_if_later(shared._core_launch, output)
                    break

    def _keep_if_later(self, owner: CoreLaunch, output: Output) -> None:
        outputs = self._outputs.setdefault(_Launch(owner.source, owner.launch), {})
        if owner.core not in outputs or _sequence(outputs[owner.core]) <= _sequence(output):
            outputs[owner.core] = output


def _sequence(output: Output) -> tuple[int, int]:
    return output.batch_number, output.place


def _may_be_same_kernel(op_type: str | None, kernel: str | None) -> bool:
    """The kernel that crashed may have printed nothing, unlike the one before it."""
    if not op_type or not kernel:
        return True
    return op_type.replace("_", "").lower() in kernel.replace("_", "").lower()


def _cores_of(fault: Fault, block: int, has_both_types: bool) -> list[str]:
    """The names that the block's core can have in a dump, the likeliest first."""
    cube, vector = f"AIC-{block}", f"AIV-{block}"
    if fault.origin == "sanitizer":  # it numbers the cores of each type, as a dump does
        return [cube if fault.core_type == "AIC" else vector]
    is_mix = has_both_types or bool(fault.sub_block) or "_mix_aic" in (fault.kernel or "")
    if is_mix:
        return [cube if fault.core_type == "AIC" else f"AIV-{2 * block + (fault.sub_block or 0)}"]
    # A chip whose cores are of one type reports `aicore`, whatever the dump calls them.
    return [vector] if fault.core_type == "AIV" else [cube, vector]
