"""The `with` blocks of monitors and hooks. What needs NumPy or a compiler is imported when a block begins."""

import atexit
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from dumpview.model.errors import OptionError, RecordingError
from dumpview.pti.api import warn_the_caller
from dumpview.pti.live.delivery import check_function
from dumpview.pti.live.hooks import CallFunction, Hook
from dumpview.pti.live.monitors import Monitor, RecordFunction
from dumpview.pti.live.queue import MAX_PENDING, check_max_pending


@contextmanager
def _finishing(finish: Callable[[], list[str]]) -> Iterator[None]:
    """At the end of the block, or when Python exits if that comes first."""
    finished = False

    def finish_once() -> None:
        nonlocal finished
        if not finished:
            finished = True
            for complaint in finish():
                warn_the_caller(complaint)

    atexit.register(finish_once)
    try:
        yield
    finally:
        atexit.unregister(finish_once)
        finish_once()


@contextmanager
def monitor(
    function: RecordFunction | None = None,
    *,
    kinds: str | Iterable[str | int] | None = None,
    library: str | os.PathLike[str] | None = None,
    flush_ms: int = 100,
    max_pending: int = MAX_PENDING,
) -> Iterator[Monitor]:
    """Get this process's activity records while it runs. Experimental: it has run only against a stand-in for msPTI.

    `function` is called with each record, on a thread of ours. Without one, iterate over the monitor.
    While `max_pending` records wait, others are dropped and counted. Synchronise the device before the block ends.
    """
    from dumpview.pti.analysis.select import parse_kinds
    from dumpview.pti.formats import schemas
    from dumpview.pti.live.feed import Feed
    from dumpview.pti.recorder.session import joined

    check_function("function", function)
    check_max_pending(max_pending)
    if flush_ms < 1:
        raise OptionError("flush_ms must be 1 or more")
    codes = parse_kinds(kinds) or list(schemas.KINDS)
    if schemas.CALLBACK in codes:
        raise OptionError("kinds: a monitor gets no callback records; use pti.on_calls")
    with ExitStack() as holding:
        subscription = holding.enter_context(joined(library, warn=warn_the_caller))
        for refusal in subscription.enable_kinds(codes):
            warn_the_caller(refusal)
        if schemas.KERNEL in codes:
            with suppress(RecordingError):
                subscription.enable_kinds([schemas.API])  # only counted, to notice launches that give no kernel
        feed = Feed(subscription, codes, flush_ms=flush_ms, max_pending=max_pending)
        opened = Monitor(feed, holding.pop_all(), function)
    with _finishing(opened._finish):
        opened._start()
        yield opened


@contextmanager
def on_calls(
    calls: str | Iterable[str],
    *,
    enter: CallFunction | None = None,
    exit: CallFunction | None = None,
    library: str | os.PathLike[str] | None = None,
    max_pending: int = MAX_PENDING,
) -> Iterator[Hook]:
    """Call `enter` before and `exit` after these calls. Experimental: it has run only against a stand-in for msPTI.

    `calls` are domains or functions, such as "hccl,aclrtMalloc". A call waits for its function only if it comes from
    the program's only Python thread. For any other, the function runs later on a thread of ours.
    """
    from dumpview.pti.recorder.functions import parse_callbacks
    from dumpview.pti.recorder.session import joined

    functions = {site: function for site, function in (("enter", enter), ("exit", exit)) if function is not None}
    if not functions:
        raise OptionError("on_calls needs a function for enter, for exit, or for both")
    for site, function in functions.items():
        check_function(site, function)
    check_max_pending(max_pending)
    if not (chosen := parse_callbacks(calls)):
        raise OptionError("calls: choose runtime, hccl, or a function such as aclrtMalloc")
    with joined(library) as subscription:
        try:
            for domain, cbid in {(function.domain, function.id) for function in chosen}:
                subscription.enable_callback(domain, cbid)
        except RecordingError as error:
            advice = "start Python with libmspti.so in LD_PRELOAD, or under dumpview pti record"
            raise RecordingError(f"calls cannot be hooked: {error}; {advice}") from None
        hook = Hook(subscription.native, functions, max_pending)
        with _finishing(hook._finish):
            hook._open(chosen)
            yield hook
