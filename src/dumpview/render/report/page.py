"""Join the viewer's files and a report's data into one page that can load nothing else."""

import base64
import hashlib
import re
from importlib.resources import files

from dumpview.render.report.packing import Json, to_json

_VIEWER = files("dumpview.viewer")
_STARTS_THE_PAGE = "main.js"


def page_of(data: Json) -> str:
    style = "\n".join(_text_of(folder="", suffix=".css"))
    parts = [text for folder in ("", "tensor", "page") for text in _text_of(folder=folder, suffix=".js")]
    script = "\n".join(['"use strict";', *parts])
    policy = (
        f"default-src 'none'; script-src {_hash_of(script)}; style-src {_hash_of(style)}; "
        "base-uri 'none'; form-action 'none'"
    )
    # With no `<` in the data, no text of a dump can close its element or open a comment.
    fillings = {"csp": policy, "style": style, "script": script, "data": to_json(data).replace("<", "\\u003c")}
    template = _VIEWER.joinpath("page.html").read_text("utf-8")
    return re.sub(r"\{\{(csp|style|script|data)\}\}", lambda match: fillings[match[1]], template)


def _text_of(*, folder: str, suffix: str) -> list[str]:
    """Of each file, in the order of their names."""
    parent = _VIEWER.joinpath(folder) if folder else _VIEWER
    found = [file for file in parent.iterdir() if file.name.endswith(suffix)] if parent.is_dir() else []
    found.sort(key=lambda file: (file.name == _STARTS_THE_PAGE, file.name))
    return [file.read_text("utf-8") for file in found]


def _hash_of(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
