"""Times as the vendor spells them. Epoch nanoseconds are too long for a double, so they stay integers until here."""


def micros(ns: int) -> str:
    digits = str(ns)
    return f"{digits[:-3]}.{digits[-3:]}" if abs(ns) >= 1000 else f"{ns / 1000:.3f}"


def moment(ns: int) -> str:
    """In a summary. The tab keeps a spreadsheet from rounding it."""
    return f"{micros(ns)}\t"


def length(ns: float) -> float:
    return round(ns / 1000, 3)
