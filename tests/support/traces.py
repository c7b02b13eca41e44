"""What Chrome's trace format asks of a file. Perfetto's own checker needs a download, so it is not used."""

from helpers import strict_json

_KEYS = {"X": {"ts", "dur"}, "i": {"ts"}, "C": {"ts", "args"}, "M": {"args"}, "s": {"ts", "id"}, "f": {"ts", "id"}}


def read_trace(path):
    """The events that are not metadata, each with the `process` and `thread` that it is on."""
    events = strict_json(path.read_bytes())["traceEvents"]
    names = {(e["name"], e["pid"], e["tid"]): e["args"].get("name") for e in events if e["ph"] == "M"}
    for event in events:
        assert event.keys() >= _KEYS[event["ph"]] and isinstance(event["name"], str)
        assert all(type(event[key]) is int for key in ("pid", "tid"))
        assert all(type(event.get(key, 0)) in (int, float) and event.get(key, 0) >= 0 for key in ("ts", "dur"))
    events = [
        {**e, "process": names["process_name", e["pid"], 0], "thread": names["thread_name", e["pid"], e["tid"]]}
        for e in events
        if e["ph"] != "M"
    ]
    _assert_nested([event for event in events if event["ph"] == "X"])
    return events


def _assert_nested(spans):
    """Perfetto drops a span that overlaps another of its track only in part."""
    open_ends = {}
    for span in sorted(spans, key=lambda span: (span["ts"], -span["dur"])):
        start, end = round(span["ts"] * 1000), round((span["ts"] + span["dur"]) * 1000)
        ends = [other for other in open_ends.get((span["pid"], span["tid"]), []) if other > start]
        assert all(end <= other for other in ends), span
        open_ends[span["pid"], span["tid"]] = [*ends, end]
