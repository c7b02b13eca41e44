"""Text from a dump never becomes a formula in a spreadsheet."""

import csv
import io
import json

import pytest

from helpers import run


@pytest.mark.parametrize("label", ["=1+1", "+1+1", "-1+1", "@SUM(A1,A2)", " =1+1"])
def test_a_formula_gets_an_apostrophe_and_a_negative_number_does_not(put, label):
    record = {"type": "tensor", "label": label, "data_type": "int8", "values": [-3]}
    (row,) = csv.DictReader(io.StringIO(run("stats", put(json.dumps(record)), "-f", "csv").out))
    assert (row["label"], row["min"]) == ("'" + label, "-3")
