"""Writes the `.pt` files beside it. Needs PyTorch; the tests that read them do not."""

from pathlib import Path

import torch

HERE = Path(__file__).parent
TYPES = """float64 float32 float16 bfloat16 float8_e5m2 float8_e4m3fn float8_e8m0fnu
int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool"""

types = {name: torch.tensor([[1.0, 2.0], [4.0, 64.0]]).to(getattr(torch, name)) for name in TYPES.split()}
types["float4"] = torch.tensor([[0x42], [0x76]], dtype=torch.uint8).view(torch.float4_e2m1fn_x2)
torch.save(types, HERE / "types.pt")

base = torch.arange(24.0).reshape(4, 6)
tagged = base[0].clone()
tagged.note = "an attribute"
layer = torch.nn.Linear(2, 1, bias=False)
layer.weight.data.fill_(3)
views = {
    "base": base,
    "transposed": base.T,
    "window": base[1:3, 2::2],
    "expanded": base[2, :2].expand(3, 2),
    "scalar": base[3, 5],
    "empty": base[:0],
    "parameter": torch.nn.Parameter(base[1].clone()),
    "tagged": tagged,
    "nested": {"list": [base[0, :1], (base[0, 1:2].half(), "text")], 7: layer.state_dict()},
    "step": 3,
    "losses": [0.5, 0.25],
    "about": {"size": base.shape, "type": base.dtype, "device": base.device, "bytes": b"\xff"},
}
torch.save(views, HERE / "views.pt")
torch.save(views, HERE / "views_old_format.pt", _use_new_zipfile_serialization=False)
torch.save(views, HERE / "views_protocol_4.pt", pickle_protocol=4)
torch.save(base, HERE / "single.pt")
torch.save(torch.tensor([1 + 2j]).conj().imag, HERE / "negated.pt")
torch.save(layer, HERE / "module.pt")
