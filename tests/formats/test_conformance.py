"""The shared samples, whose expected results come from the vendor's own code, through the shared checker."""

import importlib.util
import subprocess

import pytest

from helpers import SHARED, run, shared_cases


@pytest.fixture
def conform(monkeypatch):
    spec = importlib.util.spec_from_file_location("conform", SHARED / "tools/conform.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)

    def parse(command, *args):
        done = run("parse", *args)
        return subprocess.CompletedProcess(args, done.status, done.raw, done.err.encode())

    monkeypatch.setattr(module, "parse", parse)
    return module


@pytest.mark.parametrize("expected", shared_cases("kernel/*/expected.jsonl*"))
def test_records(conform, expected):
    assert conform.check_kernel(None, expected.parent) is None


@pytest.mark.parametrize("log", shared_cases("logs/*.log"))
def test_logs(conform, log):
    assert conform.check_log(None, log) is None


@pytest.mark.parametrize("expected", shared_cases("kernel/*/cann.txt*"))
def test_the_runtimes_text(conform, expected):
    assert conform.check_cann(None, expected.parent) is None
