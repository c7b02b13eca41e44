"""Sampling layers, against figures worked out here."""

import numpy as np
import pytest

from dumpview.prof.formats import schemas, slices
from dumpview.prof.formats.capture import Capture
from dumpview.prof.sampling import LAYERS, samples_of
from profbuild import BEGIN_US, CaptureBuilder

MB = 1 << 20


def only_samples(folder):
    (sampled,) = samples_of(Capture(folder).devices[0])
    return sampled.samples


@pytest.mark.parametrize("layer", ["nic", "roce"])
def test_a_ports_summary_agrees_with_its_timeline(layer, tmp_path):
    folder = CaptureBuilder().write(tmp_path)
    (folder / f"device_0/data/{layer}.data.0.slice_0").write_text(
        f"60000001000: 80 10 {1 * MB} 100 0 1 0 1 {5 * MB} 2000000000 0 1 0 0\n"
        f"60000002000: 0 0 0 0 0 0 0 0 0 0 0 0 0 1\n"
        f"60000003000: 80 25 {4 * MB} 300 0 9 2 3 {10 * MB} 2000000000 0 0 0 0\n"
    )
    samples = only_samples(folder)
    drawn = [LAYERS[layer].timeline.counters(sample).get("Port 0/Rx") for sample in samples][::2]
    assert [(series["Rx Bandwidth Efficiency"], series["Rx Error Rate"]) for series in drawn] == [
        (0.1, 0.01),
        (0.4, 0.03),
    ]
    assert list(LAYERS[layer].summary.rows(samples)) == [
        ((BEGIN_US + 1) * 1000, 80, 25, 17.5, 2.5, 0.5, 75, 2, 2.5e-8, 0, 0),
        ((BEGIN_US + 2) * 1000, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1),
    ]


def test_the_events_of_one_llc_sample_may_lie_in_several_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr(slices, "PIECE", 2 * schemas.Llc.size)
    builder = CaptureBuilder()
    for us in (500_000, 0):
        builder.on_device("llc.data", schemas.Llc, stamp=us, event=[0, 1, 2, 0x20, 0x34], count=[1, 2, 3, 4, 8])
    samples = only_samples(builder.write(tmp_path))
    assert [(sample.hit_rate, sample.rate) for sample in samples] == [(3 / 12, 0), (3 / 12, 3 * 4096 / 0.5)]


def test_each_hbm_stack_and_direction_has_its_own_intervals(tmp_path):
    builder, row = CaptureBuilder(), np.arange(6000)
    builder.on_device("hbm.data", schemas.Hbm, stamp=row * 1000, unit=row // 2 % 3, event=row % 2, count=row)
    rates = [sample.rate for sample in only_samples(builder.write(tmp_path))]
    assert rates == pytest.approx([0] * 6 + [count * 32 / 0.006 for count in range(6, 6000)])
