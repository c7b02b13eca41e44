"""The bandwidth of each QoS event that the capture's settings name."""

import numpy as np

from dumpview.prof.formats import schemas
from dumpview.prof.formats.folder import Folder
from dumpview.prof.sampling.layer import MB, InDatabase, InTimeline, Layer
from dumpview.prof.sampling.reading import from_records
from dumpview.prof.sampling.samples import Samples, joined


def _read(folder: Folder) -> Samples:
    pieces, to_time = folder.pieces("qos.data", schemas.Qos), folder.clock.device
    samples = joined(from_records(records, to_time(records["stamp"]), "values") for records in pieces).in_time_order()
    events = folder.sample.text("qosEvents").split(",")[: samples["values"].shape[1]]
    places = [place for place, event in enumerate(events) if event]
    names = np.array([f"QoS {events[place]}" for place in places], object)
    mb = samples["values"][:, places].ravel()
    return Samples(samples.time.repeat(len(places)), name=np.tile(names, len(samples)), mb=mb)


LAYER = Layer(
    _read,
    InTimeline("QoS", 29, lambda sample: {sample.name: {"value": sample.mb}}),
    InDatabase(
        "QOS(deviceId, eventName* NUMERIC, bandwidth NUMERIC, timestampNs NUMERIC, dieId NUMERIC)",
        lambda sample: (sample.name, sample.mb * MB, -1),
    ),
)
