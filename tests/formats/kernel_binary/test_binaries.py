"""`--binary`, on host code that is marked as a device's. GNU addr2line and nm give the expected lines."""

import json
import random
import shutil
import struct
import subprocess

import pytest

import dumpview
from dumpview.formats.kernel_binary.elf import KernelElf
from dumpview.formats.kernel_binary.images import UnusableBinaryError
from helpers import jsonl, run


def can_build():
    tools = all(map(shutil.which, ("g++", "addr2line", "nm")))
    return tools and "linux" in subprocess.check_output(["g++", "-dumpmachine"], text=True)


pytestmark = pytest.mark.skipif(not can_build(), reason="needs g++ and binutils for Linux")

# Eight bytes, so that each copy holds an address that is a multiple of 4.
TOOLKIT = """\
template <class T> __attribute__((always_inline)) inline void DataCopy(volatile T *to, T value) {
    asm volatile(".fill 8, 1, 0x90");
    *to = value;
}
"""
KERNEL = """\
#include "tikcpp/copy.h"
__attribute__((noinline)) static void Helper(volatile int *out) {
    DataCopy(out, 9);
}
struct Rows {
    __attribute__((always_inline)) void CopyOut(volatile int *out, int row) {
        DataCopy(out + row, row);
    }
};
extern "C" void Mix_0_mix_aic(volatile int *out) {
    DataCopy(out, 1);
}
extern "C" void Mix_0_mix_aiv(volatile int *out, int count) {
    for (int row = 0; row < count; row++) Rows().CopyOut(out, row);
    Helper(out);
}
"""
START = 0x124000020400


class Build:
    def __init__(self, folder, *flags, text=KERNEL):
        (folder / "tikcpp").mkdir(parents=True)
        (folder / "tikcpp/copy.h").write_text(TOOLKIT)
        self.folder, self.source, self.host = folder, folder / "mix.cpp", folder / "host"
        self.source.write_text(text)
        options = ["-O2", "-nostdlib", "-static", "-fno-toplevel-reorder", "-Wl,-Ttext=0,-e0,-n,--build-id=none"]
        subprocess.run(["g++", *options, *flags, "mix.cpp", "-o", "host"], cwd=folder, check=True)
        data = self.host.read_bytes()
        self.data = data[:18] + struct.pack("<H", 0x1029) + data[20:]
        self.path = folder / "device.o"
        self.path.write_bytes(self.data)
        listed = map(str.split, subprocess.check_output(["nm", "-S", self.host], text=True).splitlines())
        self.code = {row[3]: range(int(row[0], 16), int(row[0], 16) + int(row[1], 16)) for row in listed if row[3:]}

    def lines(self, address):
        said = subprocess.check_output(["addr2line", "-i", "-e", self.host, hex(address)], text=True)
        return [line.split(" (")[0] for line in said.splitlines()]

    def offset_of(self, line, entry="Mix_0_mix_aiv"):
        """Of an instruction of the `DataCopy` that this line calls."""
        addresses = (address for code in self.code.values() for address in code if address % 4 == 0)
        found = next(address for address in addresses if self.lines(address)[1:2] == [f"{self.source}:{line}"])
        return found - self.code[entry].start


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    return Build(tmp_path_factory.mktemp("build"), "-g")


def report(offset, *, stop=None, unit="aivec", kernel="Mix_0_mix_aic"):
    pc, current = START + offset, START + (offset + 8 if stop is None else stop)
    return (
        f"there is an {unit} error exception, core id is 1, error code = 0x800000, dump info: pc start: {START:#x}, "
        f"current: {current:#x}, mte error info: {(pc >> 10 & 255) << 32 | pc >> 2 & 255:#x}, biu error info: 0.\n"
        "The extend info: errcode:(0x800000, 0, 0) errorStr: Bad. fixp_error0 info: 0, blk:0.\n"
        f"Aicore kernel execute failed, fault kernel_name={kernel}, hash=1.\n"
    )


def located(path, *options):
    (fault,) = jsonl(path, *options).of_type("fault")
    return fault


@pytest.mark.parametrize("flags", [["-gdwarf-4"], ["-gdwarf-5"], ["-g", "-gz"]])
def test_every_address_against_addr2line(tmp_path, flags):
    build = Build(tmp_path, *flags)
    elf = KernelElf(build.data)
    for address in (address for code in build.code.values() for address in code):
        assert [f"{frame.file}:{frame.line}" for frame in elf.frames(address)] == build.lines(address)


def test_the_users_line_of_the_failing_half(put, build):
    log = put(report(build.offset_of(7)), "run.log")
    done = run("check", log, "--binary", build.path, "--source", build.source)
    assert done.out.splitlines()[4:7] == [
        f"  at {build.source}:7, in its call of DataCopy",
        "      DataCopy(out + row, row);",
        f"  called from {build.source}:14",
    ]
    cube = put(report(build.offset_of(11, "Mix_0_mix_aic"), unit="aicore"), "cube.log")
    assert located(cube, "--binary", build.path)["location"] == f"{build.source}:11"


def test_a_function_before_the_entry(put, build):
    fault = located(put(report(build.offset_of(3))), "--binary", build.path)
    assert fault["pc_offset"] < 0 and fault["symbol"].startswith("_ZL6Helper")
    assert fault["location"] == f"{build.source}:3"


def test_every_command_and_python(put, build, tmp_path):
    log = put("[AIV Block 0] DumpTensor: desc=1, addr=0x0, data_type=int32, position=UB, dump_size=1\n[1]\n", "a.log")
    crashed, place = put(log.read_text() + report(build.offset_of(7)), "b.log"), f"{build.source}:7"
    assert place in run("diff", crashed, log, "--binary", build.path).out
    assert place not in run("diff", log, crashed, "--binary", build.path).out
    assert run("report", crashed, "--binary", build.path, "-o", tmp_path / "r.html").status == 0
    assert dumpview.check(crashed, binary=build.path).rows[0]["location"] == place
    assert list(dumpview.read(crashed, binary=[build.folder]))[-1].location == place
    assert place in str(dumpview.compare(crashed, log, binary=build.path))
    for written_as in ("text", "jsonl"):
        assert located(put(run("parse", crashed, "--binary", build.path, "-f", written_as).raw))["location"] == place


def test_a_library_and_a_build_folder(put, build, tmp_path):
    log = put(report(build.offset_of(7)), "run.log")
    library = put(build.host.read_bytes() + struct.pack("<5I", 1, 1, 0, 0, 0) + build.data + bytes(99), "b/lib.so")
    put(build.data, "b/k_merge_obj_dir/device.o")
    put(build.data[:16] + b"\1\0" + build.data[18:], "b/k_aiv_device_dir/device.o")
    for binary in (library, tmp_path / "b"):
        assert located(log, "--binary", binary)["location"] == f"{build.source}:7"


def test_a_crash_folder_is_searched_unasked(put, build, tmp_path):
    log = put(report(build.offset_of(7)), "run.log")
    put(build.data, "stale.o")
    assert located(log)["location"] is None
    put(build.data, "extra-info/data-dump/0/Mix_host.o")
    for path in (log, tmp_path):
        assert located(path)["location"] == f"{build.source}:7"


def test_without_line_tables(put, build, tmp_path):
    offset = build.offset_of(7)
    done = run("check", put(report(offset)), "--binary", Build(tmp_path / "release").path)
    assert f"Mix_0_mix_aiv+{offset:#x}" in done.out and "with -g" in done.out and "mix.cpp" not in done.out


def test_registers_that_point_to_no_code(put, build):
    fault = located(put(report(-0x9000, stop=build.offset_of(7))), "--binary", build.path)
    assert (fault["location"], fault["approximate"]) == (f"{build.source}:7", True)


@pytest.mark.parametrize("case", ["name", "beyond", "other half", "runtime", "two builds"])
def test_no_line_from_a_binary_that_does_not_fit(put, build, tmp_path, case):
    good, binaries = report(build.offset_of(7)), ["--binary", build.path]
    text, why = {
        "name": (report(0, kernel="Mix_1_mix_aic"), "has no kernel Mix_1"),
        "beyond": (report(0x800), "has no instruction"),
        "other half": (report(build.offset_of(11)), "lies in another kernel"),
        "runtime": (
            f"{good}Error symbol information. coreId=1, coreType=1, symbol=f+0x4.\n",
            "differs from the runtime's report",
        ),
        "two builds": (good, "several builds"),
    }[case]
    if case == "two builds":
        binaries += ["--binary", Build(tmp_path / "b", "-g", text=KERNEL.replace("out, 9", "out, 8")).path]
    done = run("check", put(text), *binaries)
    assert done.status == 1 and why in done.out and "mix.cpp" not in done.out


def test_the_runtimes_line_comes_first(put, build):
    offset = build.offset_of(7)
    address = build.code["Mix_0_mix_aiv"].start + offset
    group = f"Group[0] oFile=k.o fixedPCOffset={address:#x} source={build.source}:14:1 cores=[{{id=1,type=1}}]\n"
    fault = located(put(report(offset) + group), "--binary", build.path)
    assert fault["location"] == f"{build.source}:14" and fault["remark"].endswith("mix.cpp:7")


def test_files_that_are_refused(put, build, tmp_path):
    log = put(report(0), "run.log")
    refused = {
        "not linked": build.data[:16] + b"\1\0" + build.data[18:],
        "cut off or damaged": build.data[:-100],
        "within its ELF header": build.data[:30],
        "embeds none": build.host.read_bytes(),
        "is not a kernel": b"",
    }
    for why, data in refused.items():
        done = run("check", log, "--binary", put(data, "k.o"))
        assert done.status == 2 and why in done.err
    assert "No such file" in run("check", log, "--binary", tmp_path / "none").err


@pytest.mark.long
def test_a_count_that_would_never_end(build):
    """DWARF 5 lists the formats of a folder's entry, and then the count of folders. Here are 2**62 empty ones."""
    at = build.data.index(b"\x01\x01\x1f\x02")
    hostile = build.data[:at] + b"\0" + b"\xff" * 8 + b"\x3f" + build.data[at + 10 :]
    with pytest.raises(UnusableBinaryError, match="damaged"):
        KernelElf(hostile).frames(0)


@pytest.mark.long
def test_random_damage(put, build):
    log, chance = put(report(build.offset_of(7)), "run.log"), random.Random(1)
    for _ in range(60):
        data = bytearray(build.data)
        for _ in range(chance.choice((1, 20))):
            data[chance.randrange(len(data))] = chance.choice((0, 255, chance.randrange(256)))
        done = run("check", log, "--binary", put(bytes(data), "k.o"), "-f", "json")
        assert json.loads(done.out) if done.status == 1 else "--binary" in done.err
