"""A hash of the source code behind a user's class or function, by which a study notices an edit."""

import ast
import hashlib
import sys
from collections.abc import Iterator
from importlib.util import resolve_name
from pathlib import Path

_EVERYTHING = "*"


def source_hash(name: str) -> str:
    """Of the definition of a dotted name, whose module is imported, and of all that it uses, as they are on disk now.

    Imports are followed into the same folder, or the same installed package. Comments, docstrings, layout and unused
    definitions do not count, so a second block may be added to the file.
    """
    module_name, _, attribute = name.rpartition(".")
    file = Path(sys.modules[module_name].__file__ or "")
    if file.suffix != ".py":  # compiled
        return hashlib.sha256(file.read_bytes()).hexdigest()
    root = file.parents[module_name.count(".") + (file.stem == "__init__")]
    is_installed = root.name in ("site-packages", "dist-packages")

    used: set[tuple[str, int, str]] = set()
    pending = [(module_name, attribute)]
    for module, wanted in pending:
        path = root.joinpath(*module.split("."))
        source = next((one for one in (path / "__init__.py", path.with_suffix(".py")) if one.is_file()), None)
        if source is None or (is_installed and module.split(".")[0] != module_name.split(".")[0]):
            continue
        package = module if source.stem == "__init__" else module.rpartition(".")[0]
        for place, statement in enumerate(_statements(source)):
            if isinstance(statement, ast.Import | ast.ImportFrom):  # of its names, only the one that is used counts
                statement.names = [alias for alias in statement.names if _binds(alias, wanted)]
                if not statement.names:
                    continue
            elif not _concerns(statement, wanted):
                continue
            used.add((module, place, ast.unparse(statement)))
            pending += sorted(set(_references(statement, module, package, wanted)) - set(pending))
    return hashlib.sha256("\n".join(text for _, _, text in sorted(used)).encode()).hexdigest()


def _statements(source: Path) -> list[ast.stmt]:
    """Without docstrings, and without what runs only as a script."""
    tree = ast.parse(source.read_bytes(), source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return [one for one in tree.body if not (isinstance(one, ast.If) and "__main__" in ast.unparse(one.test))]


def _binds(alias: ast.alias, name: str) -> bool:
    return _EVERYTHING in (name, alias.name) or (alias.asname or alias.name.partition(".")[0]) == name


def _concerns(statement: ast.stmt, name: str) -> bool:
    """Whether it defines the name. Any other statement that mentions the name may change what it stands for."""
    if name == _EVERYTHING:
        return True
    if isinstance(statement, ast.ClassDef | ast.FunctionDef):
        return statement.name == name
    for node in ast.walk(statement):
        if (
            _binds(node, name)
            if isinstance(node, ast.alias)
            else name == getattr(node, "id", getattr(node, "name", ""))
        ):
            return True
    return False


def _references(statement: ast.stmt, module: str, package: str, wanted: str) -> Iterator[tuple[str, str]]:
    """The modules and names that a statement uses."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Name):
            yield module, node.id
        elif isinstance(node, ast.Import):
            yield from ((alias.name, _EVERYTHING) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                yield origin, wanted if alias.name == _EVERYTHING else alias.name
                yield f"{origin}.{alias.name}", _EVERYTHING  # if that is a module
