"""Give a fault its symbol and its source line, from the one binary that fits its report."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from dumpview.formats.kernel_binary.elf import Frame, KernelElf
from dumpview.formats.kernel_binary.fitting import Spot, name_to_look_for, spot_of
from dumpview.formats.kernel_binary.images import Image, UnusableBinaryError, images_among, images_named
from dumpview.formats.log.faults.base import is_users_code
from dumpview.io.paths import File
from dumpview.messages import Text
from dumpview.model.errors import OptionError
from dumpview.model.names import short_list
from dumpview.model.records import Fault

_MOST_CALLERS = 32
_NO_LINES_TEMPLATE = (
    "{file} has no line tables. For the source line, build the kernel with -g, as a CMake Debug build does, "
    "and run it again"
)


class _Fit(NamedTuple):
    image: Image
    elf: KernelElf
    spot: Spot


class Binaries:
    def __init__(self, images: Sequence[Image], name: str) -> None:
        self._images, self._name = images, name
        self._with_name: dict[str, list[Image]] = {}
        self._parsed: dict[Image, KernelElf] = {}
        self._frames: dict[tuple[Image, int], list[Frame]] = {}

    @staticmethod
    def named(paths: Sequence[str]) -> "Binaries":
        binaries = Binaries([image for path in paths for image in images_named(path)], ", ".join(paths))
        if len(binaries._images) == 1:  # among several, only those with the kernel's name are parsed
            try:
                binaries._elf(binaries._images[0])
            except UnusableBinaryError as error:
                raise OptionError(Text("--binary {path}: {why}", path=paths[0], why=str(error))) from None
        return binaries

    @staticmethod
    def saved(files: Sequence[File]) -> "Binaries | None":
        images, _ = images_among(files)
        return Binaries(images, Text("the crash folder")) if images else None

    def locate(self, fault: Fault) -> Fault:
        name = name_to_look_for(fault)
        if not name:
            return replace(fault, remark=Text("The log does not name the kernel, so no binary can be matched with it"))
        try:
            return self._located(fault, self._only_fit(fault, name))
        except UnusableBinaryError as error:
            return replace(fault, remark=Text("No line is taken from {why}", why=str(error)))

    def _elf(self, image: Image) -> KernelElf:
        if image not in self._parsed:
            self._parsed[image] = KernelElf(image.read())
        return self._parsed[image]

    def _only_fit(self, fault: Fault, name: str) -> _Fit:
        fits, misfits = [], []
        for image in self._images_with(name):
            try:
                fits.append(_Fit(image, self._elf(image), spot_of(fault, self._elf(image).functions)))
            except UnusableBinaryError as error:
                template = "{file}, which does not fit this report: {why}"
                misfits.append(Text(template, file=image.file.name, why=str(error)))
        if not fits:
            template = "{path}, which does not fit this report: it has no kernel {name}"
            raise UnusableBinaryError(misfits[0] if misfits else Text(template, path=self._name, name=name))
        builds = {(fit.elf.code, fit.spot): fit.image.file.name for fit in fits}
        if len(builds) > 1:
            template = "{path}, which holds several builds of this kernel. Give --binary the one that ran: {files}"
            raise UnusableBinaryError(Text(template, path=self._name, files=short_list(list(builds.values()))))
        return max(fits, key=lambda fit: fit.elf.has_lines)

    def _images_with(self, name: str) -> list[Image]:
        if name not in self._with_name:
            self._with_name[name] = [image for image in self._images if name.encode() in image.read()]
        return self._with_name[name]

    def _located(self, fault: Fault, fit: _Fit) -> Fault:
        file, key = fit.image.file.name, (fit.image, fit.spot.address)
        found = replace(fault, address=fit.spot.address, symbol=fit.spot.symbol)
        if fit.spot.is_where_it_stopped:
            found = replace(found, pc_offset=fault.stop_offset, approximate=True)
        if not fit.elf.has_lines:
            return found if fault.location else replace(found, remark=Text(_NO_LINES_TEMPLATE, file=file))
        try:
            if key not in self._frames:
                self._frames[key] = [frame for frame in fit.elf.frames(fit.spot.address) if frame.line > 0]
        except UnusableBinaryError as error:
            return replace(found, remark=Text("No line is taken from {file}: {why}", file=file, why=str(error)))
        return _with_line(found, self._frames[key], file)


def _with_line(fault: Fault, frames: list[Frame], file: str) -> Fault:
    own = [frame for frame in frames if is_users_code(frame.file)]
    places = [f"{frame.file}:{frame.line}" for frame in own]
    if fault.location and is_users_code(fault.location):  # the runtime's own answer stands
        if fault.location in places[1:]:
            template = "{file} shows that this line's inlined code failed at {place}"
            return replace(fault, remark=Text(template, file=file, place=places[0]))
        if fault.location not in places:
            return replace(
                fault, remark=Text("The runtime reported this line, but {file} does not confirm it", file=file)
            )
    if not own:
        template = (
            "{file} has only the toolkit's lines at this address, such as {place}"
            if frames
            else "{file} has no line at this address"
        )
        place = f"{frames[0].file}:{frames[0].line}" if frames else None
        return replace(fault, remark=Text(template, file=file, place=place))
    remark = Text("The line is from {file}", file=file)
    return replace(fault, location=places[0], call=own[0].call, callers=tuple(places[1:_MOST_CALLERS]), remark=remark)
