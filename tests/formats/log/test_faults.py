"""Device crashes, CPU-mode aborts, npuchk and msSanitizer."""

import json

import pytest

from helpers import DATA, jsonl, run

FIELD = DATA / "field"
FOLDERS = ("aicore_error_after_dump", "aicore_error_only", "cpu_mode_abort", "npuchk", "sanitizer")
FOLDERS += ("aicpu_error", "crash_folder", "failed_status", "located_pc", "one_line_report", "paste_lost_prefix")
FOLDERS += ("pc_in_registers", "prefixed_wrap", "sanitizer_skipped")
CASES = [(name, case) for name in FOLDERS for case in json.loads((FIELD / name / "expected.json").read_text())]
CRASH = FIELD / "aicore_error_after_dump/run.log"
PLOG = "[ERROR] RUNTIME(51,python3):2025-07-21-13:05:10.200.114 [proc.cc:288]51 Process:"
PC = "dump info: pc start: 0x1000124080090000, current: 0x1240800904ec, vec error info: 0."
CORE = "core id is 7, error code = 0x800000,"
FROM = "The error from device(chipId:1, dieId:0), serial number is 3,"
FIRST = f"{FROM} there is an aivec error exception, {CORE} {PC}"
SECOND = "The extend info: errcode:(0x800000, 0, 0) errorStr: Bad.Worse. fixp_error0 info: 0x25, blk:2, sublk:1."
KERNEL = "Aicore kernel execute failed, device_id=0, fault kernel_name=1_0_4_Op, program id=2"
WHOLE = {"reason": "Bad.Worse.", "block": 2, "sub_block": 1, "core_id": 7, "pc_offset": 0x4EC}
ABORT = "[ERROR][{}][pid 9] error happened! ========= "
SIGNAL = "SIGSEGV Signal (Invalid memory reference) catched, backtrace info:"
AICPU = f"{FROM} an exception occurred during AICPU execution, stream_id:5, task_id:2, errcode:21008, msg:inner error."
GROUP = "[Dump][Exception][Symbolize] Group[0] oFile=k_host.o fixedPCOffset=0xd8"
REPORTS = {
    "2020": ([f"{FROM} there is a aicore error, {CORE} error string = Bad. {PC}"], {"reason": "Bad.", "block": None}),
    "2023": ([f"{FROM} there is an aicore error, {CORE} {PC} errorStr: Bad."], {"reason": "Bad.", "core_type": "AIC"}),
    "2024": ([FIRST, SECOND, KERNEL], {**WHOLE, "kernel": "1_0_4_Op", "core_type": "AIV"}),
    "8.2": ([f"{FROM} there is an exception of fftsplus aivector error, {CORE} {PC}", SECOND], WHOLE),
    "newest": ([f"An error occurs on the device(0), the error is aicore error, {CORE} {PC}", SECOND], WHOLE),
    "error of": ([f"{FROM} there is an error of fftsplus aicore, {CORE} {PC}"], {"reason": None, "core_type": "AIC"}),
    "no space": ([f"There is an aivec error exception , {CORE} pc start: 0x10, current:0x18"], {"pc_offset": 8}),
    "950": (
        [
            FIRST.replace("0x800000", "64, 78"),
            "The extend info: errcode:(64, 78) errorStr: Bad. subErrType: 0x4.",
        ],
        {"error_code": "64, 78", "reason": "Bad.", "block": None},
    ),
    "twice": ([PLOG + FIRST, PLOG + SECOND, f"EZ9999: [PID: 51] {FIRST}", SECOND, KERNEL, KERNEL], WHOLE),
    "fftsplus": (
        [FIRST, "host", "fftsplus task execute failed, fault kernel_name=a_mix_aic,"],
        {"kernel": "a_mix_aic"},
    ),
    "DFX": (["[DFX_INFO]AI Core kernel execution failed, fault kernel_name=k, x"], {"kernel": "k", "reason": None}),
    "explained": (["sync failed: 507035", FIRST, SECOND], WHOLE),
    "error code": (["RuntimeError: error code is 507035"], {"status": 507035, "kernel": None}),
    "ACL err": (["ACL err 507014"], {"status": 507014}),
    "result": (["wait, runtime result = 507036"], {"status": 507036}),
    "signal": (
        [ABORT.format("AIV_5"), SIGNAL, "[#0] 0x1: f() at /x/cpudebug/a.h:1", "[#1] 0x2: main at m.cpp:3 (discrim 4)"],
        {"block": 2, "sub_block": 1, "location": "m.cpp:3", "reason": "SIGSEGV Signal (Invalid memory reference)"},
    ),
    "sub-block": (
        ["[ERROR][Block_1][AIV_0][/tikcpp/a.h:4][Add][9] Bad.", ABORT.format("AIV_2"), SIGNAL],
        {"block": 1, "sub_block": 0, "reason": "Bad.", "location": None},
    ),
    "CPU assert": (
        ["[ASSERT] k.cpp:4: Assertion `n' no", ABORT.format("AIC_3"), SIGNAL],
        {"block": 3, "reason": "[ASSERT] k.cpp:4: Assertion `n' no"},
    ),
    "NPUCHECK": (["[NPUCHECK ERROR]: Bad.", ABORT.format("CORE_4")], {"block": 4, "reason": "Bad."}),
    "buffer": (["### f(1);", "[Buffer Check] [ErrorBuffer2] Bad"], {"reason": "ErrorBuffer2 Bad, at f"}),
    "MEMCHEK": (["[MEMCHEK][ErrorBuffer3] Bad"], {"origin": "npuchk", "severity": "error"}),
    "suspicious": (["[V] [ErrorRead2] on read 0x10 0x20 B"], {"severity": "warning"}),
    "range": (
        ["====== ERROR: misaligned access of size 4", "======    in block aiv(0-7)", "======    code in k.cpp:8"],
        {"block": 0, "last_block": 7, "location": "k.cpp:8", "kernel": None, "pc_offset": None},
    ),
    "leak": (
        [
            "====== ERROR: LeakCheck: detected memory leaks",
            "",
            "======    Direct leak of 100 byte(s)",
            "======      at 0x10 on GM allocated in m.cpp:14 (serialNo:37)",
            "====== SUMMARY: 100 byte(s) leaked",
        ],
        {"location": "m.cpp:14", "kernel": None},
    ),
    "race": (
        [
            "====== ERROR: Potential RAW hazard detected at UB in blur on device 0:",
            "======    PIPE_MTE2 Write at RAW()+0x0 in block 2 (aiv) on device 0 at pc current 0xb70 (serialNo:12)",
            "======    #0 k.cpp:5:1",
            "======    PIPE_V Read at RAW()+0x0 in block 2 (aiv) on device 0 at pc current 0xc00 (serialNo:13)",
            "======    #0 k.cpp:9:1",
        ],
        {
            "kernel": "blur",
            "block": 2,
            "pc_offset": 0xB70,
            "reason": "Potential RAW hazard detected at UB: PIPE_MTE2 Write at k.cpp:5 and PIPE_V Read at k.cpp:9",
        },
    ),
    "free": (["====== ERROR: illegal free()"], {"severity": "error"}),
    "sync": (["====== ERROR: Sync error detected."], {"severity": "error"}),
    "warning": (["====== WARNING: out of bounds of size 32"], {"severity": "warning"}),
    "one line": ([f"{FIRST} {SECOND} For details, see the manual.", KERNEL], {**WHOLE, "kernel": "1_0_4_Op"}),
    "AI CPU": (
        [AICPU, "AI CPU kernel execution failed, device_id=1, stream_id=5,task_id=2, kernelName=Top, errorCode=0x2a."],
        {"core_type": "AICPU", "kernel": "Top", "reason": "inner error.", "error_code": "21008", "block": None},
    ),
    "AI CPU without a name": (
        ["Aicpu kernel execute failed, device_id=1, stream_id=5, task_id=2, fault op_name=[FUNC:f]", "failed: 507018"],
        {"core_type": "AICPU", "kernel": None},
    ),
    "with code": (["sync failed with code 507018"], {"status": 507018}),
    "only the task": (["rtStreamSynchronize execute failed, reason=[vector core exception]"], {"origin": "device"}),
    "before the entry": (
        [
            "[Dump][Exception] Error PC information. coreId=7, coreType=0, originalStartPC=0x124a00001130, "
            "fixedStartPC=0x124a00001000, originalCurrentPC=0x124a000010f0, fixedCurrentPC=0x124a000010d8, "
            "rawPCOffset=0xf0, fixedPCOffset=0xd8, errModule=CUBE."
        ],
        {"pc_offset": -0x58, "stop_offset": -0x40, "address": 0xD8, "core_type": "AIC"},
    ),
    "older group": (
        [FIRST, SECOND, f"{GROUP} symbol=_Z1fv+0x8 source=/a b/k.cpp:12:3 cores=[{{id=7,type=1}}]"],
        {**WHOLE, "symbol": "_Z1fv+0x8", "location": "/a b/k.cpp:12"},
    ),
    "unknown group": (
        [f"{GROUP} symbol=unknown source=unknown cores=[{{id=7,type=1}}]"],
        {"address": 0xD8, "symbol": None, "location": None},
    ),
    "cut group": ([GROUP, "Group[0] outerSrc=/k.cpp:9:1 innerSrc=/k.h:4:1"], {"location": "/k.h:4"}),
}


@pytest.fixture
def log(tmp_path):
    def write(*lines, name="run.log"):
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        return tmp_path / name

    return write


@pytest.mark.parametrize(("name", "case"), CASES)
def test_field_cases(name, case, monkeypatch):
    monkeypatch.chdir(FIELD / name)
    done = run(*case["args"])
    assert done.status == case["exit"]
    assert all(text in done.out for text in case.get("stdout_has", []))
    assert not any(text in done.out for text in case.get("stdout_lacks", []))
    if "json_has" in case:
        objects = done.records if "jsonl" in case["args"] else done.json
        assert any(case["json_has"].items() <= one.items() for one in objects)


@pytest.mark.parametrize(
    "prefix",
    [
        "",
        pytest.param("[rank1]: ", marks=pytest.mark.long),
        pytest.param("2026-01-02T03:04:05.6Z ", marks=pytest.mark.long),
        PLOG,
    ],
)
@pytest.mark.parametrize("name", REPORTS)
def test_every_wording_with_every_prefix(log, name, prefix):
    lines, expected = REPORTS[name]
    path = log(*(line if line.startswith(PLOG) and prefix == PLOG else prefix + line for line in lines))
    (fault,) = jsonl(path).of_type("fault")
    assert {key: fault[key] for key in expected} == expected
    assert run("check", path).status == (0 if expected.get("severity") == "warning" else 1)


@pytest.mark.parametrize("options", [["-f", "text"], ["-H"], ["-f", "cann"], ["-f", "jsonl"]])
def test_our_own_output_is_still_a_crash(log, options):
    (found,) = run("check", log(run("parse", CRASH, *options).out), "-f", "json").json
    assert (found["kind"], found["block"], found["core_id"], found["stop_offset"]) == ("fault", 2, 37, 0x6D4)
    assert found["last_output"] == "AIV-2 last printed: tile 6 copy-out begins"


@pytest.mark.parametrize("option", ["--core=AIV-0", "--core=AIC", "--desc=10", "--desc=99", "--type=tensor"])
def test_no_filter_hides_a_crash(option):
    done = run("check", CRASH, option)
    assert done.status == 1
    assert "tile 6 copy-out begins" in done.out


@pytest.mark.parametrize(
    "line",
    [
        'assert "error code is 507035" in output',
        "// sync failed: 507015",
        "If the error code is 507035, a vector core has crashed.",
        "Look for `====== ERROR: illegal read of size 96`.",
        'LOG("core id is %u, error code = %#x, pc start: %#x");',
        "====== ERROR: test_add ======",
        "[http] [ErrorCode] 404",
        "[AIV Block 0/1] error=507035",
    ],
)
def test_quotations_are_no_faults(log, line):
    assert run("check", log("[AIV Block 0/1] fine", line)).status == 0


def test_a_report_is_no_printf_and_spares_the_one_before_it(log):
    done = jsonl(log("DumpHead: AIV-0", "one", f"twoEZ9999: {FIRST}", SECOND, KERNEL))
    assert [one["text"] for one in done.of_type("print")] == ["one\n", "two"]


def test_a_crash_amid_megabytes(log):
    tensor = "DumpTensor: desc=1, addr=0, data_type=int32, position=UB, dump_size=2000\n" + str([1] * 2000)
    path = log(*["host " * 200] * 1200, FIRST, SECOND, *[tensor] * 300, KERNEL)
    (fault,) = jsonl(path, "--type", "fault").records
    assert (fault["line"], fault["kernel"], fault["block"]) == (1201, "1_0_4_Op", 2)


def test_ranks_are_grouped_and_a_mix_block_finds_its_core(log):
    prints = [f"[rank0]: [AIV Block {core}/8] step {core}" for core in range(8)]
    reports = [f"[rank{rank}]: {line}" for line in (FIRST, SECOND, KERNEL) for rank in (0, 1)]
    (found,) = run("check", log(*prints, *reports), "-f", "json").json
    assert (found["count"], found["last_output"]) == (2, "AIV-5 last printed: step 5")
    assert "outside its GM buffer" in found["message"]  # from bit 23, since the reason says nothing


def test_an_assert_gains_its_kernel_and_block():
    found = run("check", FIELD / "aicore_error_only/assert_plog.log", "-f", "json").json[0]
    assert (found["kind"], found["kernel"][:9], found["block"]) == ("assert", "PickRows_", 3)


def only_finding(path):
    done = run("check", path, "-f", "json")
    (finding,) = done.json
    return done.status, finding


@pytest.mark.parametrize("signal", ["SIGABRT", "SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL", "SIGPIPE"])
def test_every_signal(log, signal):
    status, finding = only_finding(log(ABORT.format("CORE_1"), SIGNAL.replace("SIGSEGV", signal)))
    assert (status, finding["kind"]) == (1, "fault")
    assert signal in finding["message"]


NPUCHK_NAMES = [f"{kind}{n}" for kind in ("Read", "Write", "Sync") for n in (1, 2, 3, 4)]


@pytest.mark.parametrize("name", [*NPUCHK_NAMES, *(f"Buffer{n}" for n in range(5)), "Leak", "Free"])
def test_every_npuchk_name(put, name):
    path = put(f"### vadds(x);\n\n[V] [Error{name}] on 0x10 0x300 B\n".encode(), "k_1_0_vec_npuchk.log")
    status, finding = only_finding(path)
    assert (status, finding["severity"]) == ((0, "note") if name in ("Read2", "Write3") else (1, "error"))
    assert name in finding["message"]


@pytest.mark.parametrize(
    ("level", "words"),
    [
        *(("ERROR", f"{what} of size 32") for what in ("illegal write", "misaligned access", "uninitialized read")),
        ("ERROR", "illegal free()"),
        ("ERROR", "Sync error detected."),
        ("ERROR", "Potential WAR hazard detected at UB in k on device 0:"),
        ("ERROR", "Potential WAW hazard detected at GM in k on device 0:"),
        ("WARNING", "out of bounds of size 32"),
        ("WARNING", "Unpaired set_flag instructions detected"),
        ("WARNING", "Unused memory of 64 byte(s)"),
    ],
)
def test_every_sanitizer_wording(log, level, words):
    status, finding = only_finding(log(f"====== {level}: {words}", "======    in block aiv(0-7) on device 0"))
    assert (status, finding["severity"]) == ((1, "error") if level == "ERROR" else (0, "note"))
    assert words[:14] in finding["message"]


@pytest.mark.parametrize(
    ("bit", "word"),
    [
        (4, "instruction"),
        (12, "L0A"),
        (15, "L0B"),
        (19, "L0C"),
        (23, "GM"),
        (32, "read"),
        (33, "write"),
        (53, "mask"),
        (62, "UB"),
    ],
)
def test_a_mask_gives_the_reason_where_no_text_does(log, bit, word):
    status, finding = only_finding(log(FIRST.replace("0x800000", hex(1 << bit))))
    assert status == 1
    assert word in finding["message"]


@pytest.mark.parametrize("opening", ["EZ9999[PID: 51] 2025-03-18-10:21:44.310.552 (EZ9999):  ", "EZ2001: [PID: 51] "])
def test_every_opening(log, opening):
    assert only_finding(log(opening + FIRST, SECOND))[0] == 1


def test_an_export_says_that_its_arrays_do_not_show_the_crash(tmp_path):
    done = run("export", CRASH, "-o", tmp_path / "crash.npz")
    assert done.status == 0
    assert "the run failed" in done.err


@pytest.mark.parametrize("status", [507011, 507017, 507018, *range(507042, 507051)])
def test_every_status_has_a_meaning(log, status):
    code, finding = only_finding(log(f"RuntimeError: error code is {status}"))
    assert (code, finding["status"]) == (1, status)
    assert "the runtime failed" not in finding["message"]


def test_a_cores_report_explains_the_ai_cpus(log):
    _, finding = only_finding(log(AICPU, FIRST, SECOND, KERNEL, "failed with code 507018"))
    assert finding["kernel"] == "1_0_4_Op"
    assert "consequence, an operator failed on the AI CPU: inner error" in finding["message"]


@pytest.mark.parametrize("prefix", ["[rank0]: ", "[1,0]<stderr>:", PLOG])
def test_a_paste_whose_first_line_has_no_prefix(log, prefix):
    (fault,) = jsonl(log("It says:", FIRST, prefix + SECOND, prefix + KERNEL)).of_type("fault")
    assert {**WHOLE, "kernel": "1_0_4_Op"}.items() <= fault.items()


@pytest.mark.parametrize("prefix", ["[rank0]: ", "2026-01-02T03:04:05.6Z ", "web-1  | ", "[10:00:01] [rank3]: "])
@pytest.mark.parametrize("width", [60, 80, 100, 132])
def test_a_report_that_was_wrapped_and_then_prefixed(log, prefix, width):
    lines = (FIELD / "pc_in_registers/mte.log").read_text().splitlines()
    path = log(*(prefix + line[at : at + width] for line in lines for at in range(0, len(line), width)))
    (fault,) = jsonl(path).of_type("fault")
    assert (fault["kernel"], fault["block"], fault["pc_offset"], fault["line"]) == ("ScanCols_3", 0, 0x3AB4, 2)


def test_wrapped_reports_of_two_ranks_that_interleave(log):
    lines = (FIELD / "pc_in_registers/mte.log").read_text().splitlines()
    parts = [line[at : at + 80] for line in lines for at in range(0, len(line), 80)]
    faults = jsonl(log(*(f"[rank{rank}]: {part}" for part in parts for rank in (0, 1)))).of_type("fault")
    assert [fault["pc_offset"] for fault in faults] == [0x3AB4] * 2


START, FINISH = "[mssanitizer] Start memcheck sanitizer on kernel k", "[mssanitizer] Sanitizer finished on kernel k."
SKIPPED = (
    "[mssanitizer] WARN: racecheck, initcheck is not supported on the kernel that without `--cce-enable-sanitizer'"
)


@pytest.mark.parametrize(
    ("lines", "opening"),
    [
        ([START, f"{FINISH} No error detected."], "OK: 0 errors under msSanitizer"),
        ([SKIPPED, START, f"{FINISH} No error detected."], "INCOMPLETE: msSanitizer skipped racecheck, initcheck;"),
        (['[mssanitizer] No active sanitizer tool on kernel "f(int)".', FINISH], "INCOMPLETE: msSanitizer did not c"),
        ([START], "INCOMPLETE: msSanitizer did not finish"),
        ([SKIPPED, START, "====== ERROR: illegal free()", FINISH], "FAILED"),
    ],
)
def test_the_verdict_of_a_sanitizers_run(log, lines, opening):
    done = run("check", log(*lines))
    assert done.out.startswith(opening)
    assert done.status == (not opening.startswith("OK"))


def test_tritons_asserts_with_no_newline_after_them(log):
    frame = ["-" * 77, "HiIPU Print".center(77, "-"), "-" * 77]
    failed = "*** Assertion Failure ({}): x must be positive".format
    path = log(
        *frame,
        "=> Vec 0",
        failed("Vec, Block ID = 0, SubBlock ID = 0") + "=> Vec 3",
        failed("Vec, Block ID = 1, SubBlock ID = 1") + " y: ",
        "[1,2]",
        "=> Cube 1",
        failed("Cube, Block ID = 1") * 2,
    )
    done = jsonl(path)
    assert [one["core"] for one in done.of_type("assert")] == ["AIV-0", "AIV-3", "AIC-1", "AIC-1"]
    assert [(one["core"], one["label"], one["values"]) for one in done.of_type("tensor")] == [("AIV-3", "y", [1, 2])]
    for again in (path, log(run("parse", path).out, name="again.log")):
        status, finding = only_finding(again)
        assert (status, finding["count"], finding["texts"]) == (1, 4, ["Assertion Failure: x must be positive"])
