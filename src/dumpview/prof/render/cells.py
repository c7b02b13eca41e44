"""Times as the vendor spells them. Epoch nanoseconds are too long for a double, so they stay integers until here."""


def micros(ns: int) -> str:
    return f"{ns // 1000}.{ns % 1000:03}" if ns >= 0 else f"-{micros(-ns)}"


def moment(ns: int) -> str:
    """In a summary. The tab keeps a spreadsheet from rounding it."""
    return f"{micros(ns)}\t"


def length(ns: float) -> float:
    return round(ns / 1000, 3)
