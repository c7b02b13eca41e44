"""Splits a test's cases between the quick tier and the long one."""

import pytest


def quick_only_for(quick, cases):
    """Return the cases for `parametrize`, with all that are not in `quick` marked as long."""
    return [case if case in quick else pytest.param(case, marks=pytest.mark.long) for case in cases]


def mostly_long(cases, quick=1):
    """Mark all but the first cases as long. A case that is a tuple holds several arguments."""

    def long(case):
        if hasattr(case, "marks"):  # it is a `pytest.param` already
            return pytest.param(*case.values, marks=[*case.marks, pytest.mark.long], id=case.id)
        return pytest.param(*(case if isinstance(case, tuple) else [case]), marks=pytest.mark.long)

    return [case if number < quick else long(case) for number, case in enumerate(cases)]
