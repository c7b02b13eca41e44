"""`--binary` and `--source` for faults: the step between the readers and a command that gives each fault its line."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from dumpview.model.batch import Batch
from dumpview.model.records import Fault

if TYPE_CHECKING:
    from dumpview.formats.kernel_binary.binaries import Binaries
    from dumpview.formats.kernel_source.calls import KernelSource


class FaultLines:
    def __init__(self, paths: Sequence[str], binaries: "Binaries | None", kernel: "KernelSource | None") -> None:
        self._paths, self._given, self._kernel = paths, binaries, kernel

    @cached_property
    def _binaries(self) -> "Binaries | None":
        """A crash folder is searched only when the first fault has come."""
        from dumpview.formats.kernel_binary.images import saved_kernels

        if self._given or not (files := saved_kernels(self._paths)):
            return self._given
        from dumpview.formats.kernel_binary.binaries import Binaries

        return Binaries.saved(files)

    def apply(self, batch: Batch) -> Batch:
        others = [(order, self._located(one) if isinstance(one, Fault) else one) for order, one in batch.others]
        return replace(batch, others=others)

    def _located(self, fault: Fault) -> Fault:
        if fault.origin == "device" and (fault.pc_offset is not None or fault.symbol) and self._binaries:
            fault = self._binaries.locate(fault)
        if fault.location and self._kernel:
            fault = replace(fault, line_text=self._kernel.line_at(fault.location))
        return fault
