"""The chest's findings are known only to chest.toml."""

import ast
from pathlib import Path

import wetread
from wetread.vocabulary import chest


def test_no_chest_finding_is_named_in_the_code():
    """A public dataset's files have their own names for findings, so the code that maps those is exempt."""
    root = Path(wetread.__file__).parent
    exempt = ("datasets/layouts/", "datasets/mesh.py", "language/chexpert.py")
    exempt += ("language/phrases.py",)  # It lists irregular plurals.
    compounds = [name for name in chest().findings if "_" in name]
    found = []
    for path in root.rglob("*.py"):
        if path.relative_to(root).as_posix().startswith(exempt):
            continue
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            text = node.value if isinstance(node, ast.Constant) and node not in docstrings else None
            if isinstance(text, str) and (text in chest() or any(name in text for name in compounds)):
                found.append(f"{path.relative_to(root)}:{node.lineno}")
    assert not found
