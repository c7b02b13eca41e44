"""Bring the Chinese catalogue in line with the source: add new templates with no translation, and drop unused ones.

A template is a string that is given to `Text` or `plural`, or that is assigned to a name which ends in `template` or
`templates`, in either letter case. In a dictionary, only the values are templates. So is each paragraph of a command's
docstring, which `--help` shows.
"""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

import polib

from dumpview.cli.help import paragraphs_of

SOURCE = Path(__file__).resolve().parents[1] / "src/dumpview"
CATALOGUE = SOURCE / "messages/zh"
# The first of these that starts a module's path names the file for its new templates.
AREAS = {
    "diff": ("analysis/diff", "analysis/steps", "api/diff", "api/stepping", "render/diff", "render/steps"),
    "report": ("analysis/report", "api/report", "render/report"),
    "tensors": ("tensors", "tracing", "api", "formats/golden", "formats/kernel_", "render/recipe", "render/show"),
    "readers": ("formats", "io"),
    "help": ("cli", "output/progress"),
    "commands": ("analysis", "render", "output"),
    "common": ("",),
}
HEADER = {
    "Language": "zh_CN",
    "MIME-Version": "1.0",
    "Content-Type": "text/plain; charset=UTF-8",
    "Content-Transfer-Encoding": "8bit",
    "Plural-Forms": "nplurals=1; plural=0;",
}


def _strings(node: ast.AST | None) -> Iterator[ast.Constant]:
    """The literals that an expression can evaluate to, or that it holds."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node
    elif isinstance(node, ast.IfExp):
        yield from (*_strings(node.body), *_strings(node.orelse))
    elif isinstance(node, ast.Dict | ast.Tuple | ast.List):
        for item in node.values if isinstance(node, ast.Dict) else node.elts:
            yield from _strings(item)


def _makes_command(decorator: ast.expr) -> bool:
    return isinstance(decorator, ast.Call) and getattr(decorator.func, "attr", "") in ("command", "group")


def templates_in(tree: ast.AST) -> Iterator[tuple[ast.Constant, ...]]:
    """Each template alone, or a singular with its plural."""
    for node in ast.walk(tree):
        called = getattr(node.func, "id", getattr(node.func, "attr", "")) if isinstance(node, ast.Call) else ""
        if called == "Text" and node.args:
            yield from zip(_strings(node.args[0]))
        elif called == "plural" and len(node.args) == 3:
            yield from zip(_strings(node.args[1]), _strings(node.args[2]), strict=True)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if re.search("templates?$", getattr(target, "id", ""), re.IGNORECASE):
                yield from zip(_strings(node.value))
        elif isinstance(node, ast.FunctionDef) and any(map(_makes_command, node.decorator_list)):
            paragraphs, _ = paragraphs_of(ast.get_docstring(node))
            yield from zip(ast.copy_location(ast.Constant(text), node) for text in paragraphs)


def modules() -> Iterator[tuple[str, ast.Module]]:
    for path in sorted(SOURCE.rglob("*.py")):
        yield path.relative_to(SOURCE).as_posix(), ast.parse(path.read_text("utf-8"))


def has_words(template: str) -> bool:
    return bool(re.search("[A-Za-z]", re.sub(r"\{[^{}]*\}", "", template)))


def templates() -> dict[tuple[str, str], str]:
    """The area of each singular and plural. A template with nothing but values needs no translation."""
    found: dict[tuple[str, str], str] = {}
    for name, tree in modules():
        area = next(area for area, starts in AREAS.items() if name.startswith(starts))
        for one, *several in templates_in(tree):
            if re.sub(r"\{[^{}]*\}|\s", "", one.value):
                found.setdefault((one.value, several[0].value if several else ""), area)
    return found


def main() -> None:
    wanted = templates()
    paths = {area: CATALOGUE / f"{area}.po" for area in AREAS}
    entries: dict[str, list[polib.POEntry]] = {area: [] for area in AREAS}
    for area, path in paths.items():
        for entry in polib.pofile(str(path)) if path.exists() else ():
            if wanted.pop((entry.msgid, entry.msgid_plural), None):
                entries[area].append(entry)
    for (one, several), area in wanted.items():
        entries[area].append(polib.POEntry(msgid=one, msgid_plural=several, msgstr_plural={0: ""} if several else {}))
    for area, path in paths.items():
        file = polib.POFile(wrapwidth=0)
        file.metadata = HEADER
        file.extend(sorted(entries[area], key=lambda entry: entry.msgid))
        file.save(str(path), newline="\n")
        if missing := file.untranslated_entries():
            print(f"{path.name}: {len(missing)} to translate")


if __name__ == "__main__":
    main()
