"""Times as the vendor prints them. Epoch nanoseconds are too long for a double, so they stay integers until here."""


def format_us(ns: int) -> str:
    return "%d.%03d" % divmod(ns, 1000) if ns >= 0 else f"-{format_us(-ns)}"  # noqa: UP031 - the quickest way


def time_cell(ns: int) -> str:
    """In a summary. The tab keeps a spreadsheet from rounding it."""
    return f"{format_us(ns)}\t"


def duration_cell(ns: float) -> float:
    return round(ns / 1000, 3)
