"""Times as the vendor spells them. Epoch nanoseconds are too long for a double, so they stay integers until here."""


def micros(ns: int) -> str:
    return "%d.%03d" % divmod(ns, 1000) if ns >= 0 else f"-{micros(-ns)}"  # noqa: UP031 - the quickest way


def moment(ns: int) -> str:
    """In a summary. The tab keeps a spreadsheet from rounding it."""
    return f"{micros(ns)}\t"


def length(ns: float) -> float:
    return round(ns / 1000, 3)
