import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = {name: listed for name, listed in PROJECT["optional-dependencies"].items() if name != "dev"}
REQUIREMENTS = [*PROJECT["dependencies"], *(requirement for listed in EXTRAS.values() for requirement in listed)]


def normalised(name):
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", name)[0]).lower()


def imported_modules():
    for file in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_every_imported_library_is_declared():
    declared, providers = set(map(normalised, REQUIREMENTS)), packages_distributions()
    # Only `to_pandas` imports pandas, for those who have it.
    modules = set(imported_modules()) - sys.stdlib_module_names - {"wetread", "pandas"}
    assert [name for name in modules if declared.isdisjoint(map(normalised, providers.get(name, [name])))] == []


def test_every_requirement_has_a_minimum():
    assert [text for text in REQUIREMENTS if ">=" not in text and not text.startswith("wetread")] == []


def test_the_terms_and_the_model_card_are_shipped():
    shipped = " ".join((ROOT / name).read_text() for name in PROJECT["license-files"])
    assert all(term in shipped for term in ("CC BY-NC-ND", "share-alike", "National Library of Medicine", "Model card"))
