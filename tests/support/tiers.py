"""Splits a test's cases between the quick tier and the long one."""

import pytest


def quick_only_for(quick, cases):
    """Return the cases for `parametrize`, with all that are not in `quick` marked as long."""
    return [case if case in quick else pytest.param(case, marks=pytest.mark.long) for case in cases]
