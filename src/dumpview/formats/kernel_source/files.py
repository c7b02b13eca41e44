"""One source file, with the names that it defines and the scope of each."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Literal, NamedTuple

import tree_sitter_cpp
from tree_sitter import Language, Node, Parser

from dumpview.formats.kernel_source.text import DIRECTIVE, blank, live_code, split_arguments

Scope = tuple[str, ...]  # the namespaces and classes around a place, and then its blocks, each as `{offset`
_CPP = Language(tree_sitter_cpp.language())
_NOT_CPP = re.compile(r"\b__(?!LINE__)[a-z]\w*__\b|<<<[^;]{0,500}?>>>")  # `__aicore__`, `__gm__`, a kernel's launch
_BARE_CONDITION = re.compile(r"(?<=\bif) ASCEND_IS_\w+")  # the macro brings the brackets
_DEFINE = re.compile(r"\s+(\w+)(?:\(([^)]*)\))?(.*)", re.S)
_NAMED_SCOPES = ("namespace_definition", "class_specifier", "struct_specifier")
_BLOCKS = ("compound_statement", "for_statement", "for_range_loop", "function_definition", "lambda_expression")


def parse(code: str) -> Node:
    """Each character becomes one byte, so that the offsets of nodes are those of the text."""
    return Parser(_CPP).parse(code.encode("ascii", "replace")).root_node


def text_of(node: Node | None, *fields: str) -> str:
    """Return the text of the first of these fields that the node has, or with no fields its own text."""
    if node and fields:
        node = next(filter(None, map(node.child_by_field_name, fields)), None)
    return (node.text or b"").decode() if node else ""


def words_of(name: str) -> list[str]:
    """`ops::Norm<T>::Rows(int n)` gives `ops`, `Norm` and `Rows`."""
    return re.findall(r"\w+", re.sub(r"<.*>|[(\[].*", "", name, flags=re.S))


class Place(NamedTuple):
    file: "SourceFile"
    start: int
    end: int
    scope: Scope = ()

    @property
    def depth(self) -> int:
        """The number of namespaces and classes around it."""
        return sum(not part.startswith("{") for part in self.scope)

    @property
    def is_local(self) -> bool:
        return self.depth < len(self.scope)

    def encloses(self, inner: "Place") -> bool:
        """Return whether this place's scope includes the other place."""
        return inner.scope[: len(self.scope)] == self.scope and (self.file is inner.file or not self.is_local)

    @property
    def line(self) -> int:
        return self.file.code.count("\n", 0, self.start) + 1


@dataclass(eq=False)
class Definition:
    """An `assignment` is `x = 5`, and a `step` is `x++` or `x += 2`."""

    kind: Literal["macro", "function", "parameter", "variable", "loop", "assignment", "step"]
    name: str
    place: Place
    value: str = ""  # as written; it is the body of a macro or a function, and the default of a parameter
    parameters: list[str] | None = None
    template_parameters: list[str] = field(default_factory=list)
    enum: str = ""
    loop: tuple[str, str] = ("", "")  # the condition and the update


class SourceFile:
    """It is parsed only when a name is looked for that occurs in it, since a folder can hold many files."""

    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text
        self.declared_at: set[int] = set()  # the offsets of the parameter lists, which look like calls
        self._scopes: list[Place] = []

    @cached_property
    def code(self) -> str:
        return live_code(self.text)

    @cached_property
    def macros(self) -> dict[str, list[Definition]]:
        return _by_name(self._macros())

    @cached_property
    def declarations(self) -> dict[str, list[Definition]]:
        return _by_name(self._declarations())

    @cached_property
    def _bodies(self) -> list[Definition]:
        every = chain(*self.macros.values(), *self.declarations.values())
        return [one for one in every if one.kind in ("macro", "function")]

    def around(self, start: int, end: int) -> tuple[Place, Definition | None]:
        """Return this place with its scope, and the innermost macro or function that holds it."""
        owners = [one for one in self._bodies if one.place.start <= start < one.place.end]
        scope = max((one.scope for one in self._scopes if one.start <= start < one.end), key=len, default=())
        return Place(self, start, end, scope), max(owners, key=lambda one: one.place.start, default=None)

    def _macros(self) -> Iterator[Definition]:
        for directive in DIRECTIVE.finditer(self.code):
            if directive[1] == "define" and (parts := _DEFINE.match(self.code, *directive.span(2))):
                parameters = None if parts[2] is None else split_arguments(parts[2])
                body = " ".join(parts[3].replace("\\\n", " ").split())
                yield Definition("macro", parts[1], Place(self, *parts.span(3)), body, parameters)

    def _declarations(self) -> Iterator[Definition]:
        code = _NOT_CPP.sub(lambda one: blank(one[0]), DIRECTIVE.sub(lambda one: blank(one[0]), self.code))
        root = parse(_BARE_CONDITION.sub(lambda one: "(1)".ljust(len(one[0])), code))
        waiting: list[tuple[Node, Node, Scope]] = [(root, root, ())]
        while waiting:
            node, parent, scope = waiting.pop()
            place = Place(self, node.start_byte, node.end_byte, scope + _scope_opened_by(node))
            if place.scope != scope:
                self._scopes.append(place)
            if node.type == "function_declarator" and (listed := node.child_by_field_name("parameters")):
                self.declared_at.add(listed.start_byte)
            yield from _defined_by(node, parent, place)
            waiting += [(child, node, place.scope) for child in node.named_children]


def _by_name(definitions: Iterator[Definition]) -> dict[str, list[Definition]]:
    by_name = defaultdict(list)
    for definition in definitions:
        by_name[definition.name].append(definition)
    return dict(by_name)


def _scope_opened_by(node: Node) -> Scope:
    if node.type in _NAMED_SCOPES:
        return tuple(words_of(text_of(node, "name")))
    classes = words_of(text_of(node, "declarator"))[:-1] if node.type == "function_definition" else []
    return (*classes, f"{{{node.start_byte}") if node.type in _BLOCKS else ()


def _last_word(name: str) -> str:
    return "".join(words_of(name)[-1:])


def _defined_by(node: Node, parent: Node, place: Place) -> Iterator[Definition]:
    match node.type:
        case "function_definition" | "lambda_expression":
            yield from _function(node, parent, place)
        case "enum_specifier" if body := node.child_by_field_name("body"):
            yield from _enumerators(body, text_of(node, "name"), place)
        case "declaration" | "field_declaration" | "for_range_loop":
            yield from _variables(node, parent, place)
        case "assignment_expression" | "update_expression":
            name = re.sub(r"^this->", "", text_of(node, "left", "argument"))
            is_step = text_of(node, "operator") != "="
            yield Definition("step" if is_step else "assignment", name, place, text_of(node, "right"))


def _function(node: Node, parent: Node, place: Place) -> Iterator[Definition]:
    """A lambda has the name of the variable that holds it."""
    head = text_of(node, "declarator")
    own = split_arguments(head.partition("(")[2])
    templated = split_arguments(text_of(parent, "parameters")[1:-1]) if parent.type == "template_declaration" else []
    names = []
    for parameter in (*own, *templated):
        declared, _, default = parameter.partition("=")
        names.append(_last_word(declared))
        yield Definition("parameter", names[-1], place, default)
    name = _last_word(text_of(parent, "declarator") if node.type == "lambda_expression" else head)
    outside = place._replace(scope=place.scope[:-1])
    yield Definition("function", name, outside, text_of(node, "body"), names[: len(own)], names[len(own) :])


def _enumerators(body: Node, enum: str, place: Place) -> Iterator[Definition]:
    base, offset = "0", 0
    for node in body.named_children:
        if value := text_of(node, "value"):
            base, offset = value, 0
        yield Definition("variable", text_of(node, "name"), place, f"({base}) + {offset}", enum=enum)
        offset += 1


def _variables(node: Node, parent: Node, place: Place) -> Iterator[Definition]:
    loop = text_of(parent, "condition"), text_of(parent, "update")
    for declarator in node.children_by_field_name("declarator"):
        value = text_of(declarator, "value")
        if (following := declarator.next_named_sibling) and following in node.children_by_field_name("default_value"):
            value = text_of(following)
        if "function" not in declarator.type and not value.startswith("["):
            name = _last_word(text_of(declarator, "declarator") or text_of(declarator))
            yield Definition("loop" if parent.type == "for_statement" else "variable", name, place, value, loop=loop)
