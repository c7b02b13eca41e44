"""The progress bar of work that takes long between its reports."""

import io
import sys
import threading

import pytest

from dumpview.cli.reading import ConsoleListener


class Screen(io.TextIOWrapper):
    """A terminal that tells when a word appears on it."""

    def __init__(self, word):
        super().__init__(io.BytesIO(), "utf-8")
        self.word, self.shown = word, threading.Event()

    def isatty(self):
        return True

    def write(self, text):
        if self.word in text:
            self.shown.set()
        return len(text)


@pytest.mark.parametrize("start", [("busy", "searching"), ("working", "searching", 1, 8)], ids=lambda call: call[0])
def test_the_bar_appears_without_a_second_report(monkeypatch, start):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen := Screen("searching"))
    listener, (method, *arguments) = ConsoleListener(), start
    getattr(listener, method)(*arguments)
    try:
        assert screen.shown.wait(30)
    finally:
        listener.done_reading()
