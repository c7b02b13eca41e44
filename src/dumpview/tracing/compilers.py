"""Find the functions that Numba or `torch.compile` will read. These need the bytecode as it was written."""

import ast

_COMPILERS = {"jit", "njit", "vectorize", "guvectorize", "stencil", "cfunc", "jitclass", "register_jitable"}


def last_word(node: ast.AST) -> str | None:
    """`np.linalg.norm` and `norm(x)` give `norm`."""
    return last_word(node.func) if isinstance(node, ast.Call) else getattr(node, "attr", getattr(node, "id", None))


class Compiled:
    """What the files that were read so far give to a compiler. A script is read before the modules that it imports."""

    def __init__(self) -> None:
        self.all_functions = False  # `torch.compile` follows every call
        self._given: set[str | ast.AST] = set()

    def find_in(self, tree: ast.AST) -> None:
        for node in ast.walk(tree):
            if isinstance(node, ast.Attribute) and node.attr == "compile" and last_word(node.value) == "torch":
                self.all_functions = True
            elif isinstance(node, ast.Call) and node.args and last_word(node) in _COMPILERS:
                self._given.add(last_word(node.args[0]) or node.args[0])
            elif _COMPILERS.intersection(map(last_word, getattr(node, "decorator_list", ()))):
                self._given.add(node)

    def __contains__(self, definition: ast.AST) -> bool:
        return self.all_functions or definition in self._given or getattr(definition, "name", None) in self._given
