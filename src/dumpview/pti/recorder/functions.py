"""The functions for which msPTI has callbacks, and a user's choice among them."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from dumpview.model.errors import OptionError
from dumpview.pti.formats.schemas import CALLBACK_DOMAINS

DOMAINS = {name: number for number, name in CALLBACK_DOMAINS.items()}
RUNTIME, HCCL = DOMAINS["runtime"], DOMAINS["hccl"]
_PREFIXES = {RUNTIME: "aclrt", HCCL: "Hccl"}
_NAMES = {
    RUNTIME: {
        1: "SetDevice",
        2: "ResetDevice",
        5: "CreateContext",
        6: "DestroyContext",
        7: "CreateStream",
        8: "DestroyStream",
        9: "SynchronizeStream",
        10: "LaunchKernel LaunchKernelV2 LaunchKernelWithConfig LaunchKernelWithHostArgs",
        15: "Malloc MallocWithCfg MallocForTaskScheduler MallocCached",
        16: "Free",
        17: "MallocHost",
        18: "FreeHost",
        20: "MemFlush",
        21: "MemInvalidate",
        22: "Memcpy",
        24: "MemcpyAsync",
        25: "Memcpy2d",
        26: "Memcpy2dAsync",
        27: "Memset",
        28: "MemsetAsync",
        29: "GetMemInfo",
        30: "ReserveMemAddress",
        31: "ReleaseMemAddress",
        32: "MallocPhysical",
        33: "FreePhysical",
        34: "MemExportToShareableHandle",
        35: "MemImportFromShareableHandle",
        36: "MemSetPidToShareableHandle",
    },
    HCCL: {
        1: "AllReduce",
        2: "Broadcast",
        3: "AllGather",
        4: "ReduceScatter",
        5: "Reduce",
        6: "AlltoAll",
        7: "AlltoAllV",
        8: "Barrier",
        9: "Scatter",
        10: "Send",
        11: "Recv",
        12: "BatchSendRecv",
    },
}


class Function(NamedTuple):
    domain: int
    id: int  # several functions can share one
    name: str  # as a callback gives it, such as aclrtMalloc


FUNCTIONS = [
    Function(domain, number, _PREFIXES[domain] + name)
    for domain, ids in _NAMES.items()
    for number, names in ids.items()
    for name in names.split()
]
_BY_SPELLING = {
    spelling.lower(): function
    for function in FUNCTIONS
    for spelling in (function.name, function.name.removeprefix(_PREFIXES[function.domain]))
}


def _with_id(domain: int, number: int) -> list[Function]:
    return [function for function in FUNCTIONS if (function.domain, function.id) == (domain, number)]


def _numbered(word: str, domain: int, number: int) -> list[Function]:
    if found := _with_id(domain, number):
        return found
    if 0 < number < max(_NAMES[domain]):
        raise OptionError(f"callbacks: msPTI declares the id {word}, but never calls back for it")
    raise OptionError(f"callbacks: msPTI has no id {word}")


def _named(word: str) -> list[Function]:
    spelling = word.lower()
    domain, _, number = spelling.partition(":")
    if spelling in DOMAINS:
        return [function for function in FUNCTIONS if function.domain == DOMAINS[spelling]]
    if domain in DOMAINS and number.isdecimal():
        return _numbered(word, DOMAINS[domain], int(number))
    if spelling in _BY_SPELLING:
        return [_BY_SPELLING[spelling]]
    if spelling.removeprefix("aclrt").startswith(("synchronizedevice", "synchronizeevent")):
        raise OptionError(f"callbacks: msPTI never calls back for {word}; of the waits, it has aclrtSynchronizeStream")
    known = {**{name: name for name in DOMAINS}, **{key: function.name for key, function in _BY_SPELLING.items()}}
    close = get_close_matches(spelling, known, n=1)
    advice = f"did you mean {known[close[0]]}?" if close else "give runtime, hccl, or a function such as aclrtMalloc"
    raise OptionError(f"callbacks: msPTI has no callback for {word!r}; {advice}")


def split_words(words: str | Iterable[str] | None) -> list[str]:
    lists = [words] if isinstance(words, str) else words or []
    return [word.strip() for text in lists for word in str(text).split(",") if word.strip()]


def parse_callbacks(words: str | Iterable[str] | None) -> list[Function]:
    """A word is a domain, a function in any case and with or without its prefix, or an id such as runtime:10."""
    return sorted({function for word in split_words(words) for function in _named(word)})


def shared_id_notes(chosen: Sequence[Function]) -> list[str]:
    """Someone who names aclrtLaunchKernel may well have meant its variants too."""
    notes = []
    for word, domain in DOMAINS.items():
        for number in _NAMES[domain]:
            sharing = _with_id(domain, number)
            kept = ", ".join(function.name for function in sharing if function in chosen)
            others = ", ".join(function.name for function in sharing if function not in chosen)
            if kept and others:
                notes.append(
                    f"the id of {kept} also stands for {others}, which are left out; {word}:{number} keeps all"
                )
    return notes
