"""Reading a vocabulary file, with allowance for the ways in which people write one."""

import difflib
import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, get_origin

import msgspec

from wetread.domain import UsageError
from wetread.storage.text import read_toml
from wetread.vocabulary.entries import Entry, FindingType
from wetread.vocabulary.names import NO_FINDING, snake_case
from wetread.vocabulary.vocabulary import Vocabulary

Table = dict[str, Any]


@cache
def chest() -> Vocabulary:
    """Return the built-in vocabulary of chest radiographs."""
    text = Path(__file__).with_name("chest.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text), Vocabulary)


def load_vocabulary(source: str | Path | Vocabulary) -> Vocabulary:
    """Load a vocabulary.

    Args:
        source: "chest", the path of a TOML file, or a vocabulary, which is returned as it is.

    Raises:
        UsageError: The file is missing or wrong. The message names the key.

    >>> load_vocabulary("chest")
    Vocabulary('chest', 33 findings)
    """
    if isinstance(source, Vocabulary):
        return source
    path = Path(source)
    if str(source) == "chest" and not path.is_file():
        return chest()
    if not path.is_file():
        raise UsageError(f"{path}: no such vocabulary. Give a TOML file, or 'chest' for the built-in one")
    try:
        table = _tidied(read_toml(path))
        return msgspec.convert({"name": path.stem} | table, Vocabulary)
    except ValueError as error:  # msgspec's errors are ValueErrors too.
        raise UsageError(f"{path}: {error}") from error


def _tidied(table: Table) -> Table:
    """Return a user's file in the strict shape that `Vocabulary` takes."""
    extends = table.pop("extends", None)
    if extends not in (None, "chest"):
        raise ValueError("`extends` can only be 'chest'")
    base = chest() if extends else Vocabulary()
    inherited = msgspec.json.decode(msgspec.json.encode(base))
    inherited.pop("name", None)

    own = _findings(table.pop("findings", {}), base)
    findings = inherited.pop("findings", {})
    findings |= {name: findings.get(name, {}) | entry for name, entry in own.items()}
    if not findings:
        raise ValueError('it has no findings. List them, as in findings = ["fracture", "effusion"]')

    groups = table.pop("exclusive", [])
    if isinstance(groups, bool):
        groups = [list(own)] if groups else []
    elif isinstance(groups, list) and groups and all(isinstance(name, str) for name in groups):
        groups = [groups]
    table = _checked(table, Vocabulary, "")
    table["exclusive"] = _named(groups, base)
    table |= {key: _named(table[key], base) for key in ("benchmark", "priority_findings") if key in table}
    if isinstance(table.get("region"), str):
        table["region"] = table["region"].lower()

    for key, value in inherited.items():
        added = table.setdefault(key, value)
        if added is not value and isinstance(added, type(value)) and not isinstance(added, str):
            table[key] = value | added if isinstance(value, dict) else value + added
    # An organ needs no table of its own unless it has a code.
    if isinstance(organs := table.setdefault("organs", {}), dict):
        organs |= {entry["organ"]: {} for entry in findings.values() if entry.get("organ") not in (None, *organs)}
    return table | {"findings": findings}


def _findings(given: object, base: Vocabulary) -> dict[str, Table]:
    """Return each finding's table under its proper name, from a list of names or a table of tables."""
    if isinstance(given, list) and all(isinstance(label, str) for label in given):
        given = {label: {} for label in given}
    if not isinstance(given, dict) or not all(isinstance(entry, dict) for entry in given.values()):
        raise ValueError("`findings` must be a list of names, or a table such as [findings.fracture] for each")
    findings: dict[str, Table] = {}
    for label, entry in given.items():
        name, place = base.name_of(label), f"findings.{label}"
        if not name or name in findings:
            raise ValueError(f"{place} is listed twice" if name else f"{place} needs a name with a letter or digit")
        entry = _checked(entry, FindingType, f" in {place}")
        entry |= {key: _named(entry[key], base) for key in ("parent", "stand_in", "opposite") if key in entry}
        for key, spelling in (("urgency", snake_case), ("organ", snake_case), ("cui", str.upper)):
            if isinstance(entry.get(key), str):
                entry[key] = spelling(entry[key].strip())
        if name in NO_FINDING:
            entry.setdefault("urgency", "normal")
        if isinstance(code := entry.get("code"), dict) and isinstance(code.get("value"), int):
            code["value"] = str(code["value"])
        try:
            finding = msgspec.convert(entry, FindingType)
        except msgspec.ValidationError as error:
            # msgspec's own path would not say which finding.
            hint = ". Use urgent, acute, chronic or normal" if "$.urgency" in str(error) else ""
            raise ValueError(str(error).replace("`$", f"`{place}") + hint) from error
        for cui in filter(None, (finding.cui, *finding.related_cuis)):
            if not re.fullmatch(r"C\d{7}", cui):
                raise ValueError(f"{place}: '{cui}' is not a UMLS CUI, such as C0016658. Other codes go under `code`")
        findings[name] = entry
    return findings


def _checked(table: Table, kind: type[Entry], where: str) -> Table:
    """Refuse unknown keys, and put a lone string in a list where a list is expected."""
    fields = {field.name: field.type for field in msgspec.structs.fields(kind)}
    for key in table.keys() - fields.keys():
        nearest = difflib.get_close_matches(key.lower(), fields, n=1)
        hint = f"Did you mean '{nearest[0]}'?" if nearest else f"The keys are: {', '.join(fields)}"
        raise ValueError(f"unknown key '{key}'{where}. {hint}")
    return {
        key: [value] if isinstance(value, str) and get_origin(fields[key]) is tuple else value
        for key, value in table.items()
    }


def _named(labels: Any, base: Vocabulary) -> Any:
    """Return a label, or nested lists of labels, as finding names."""
    if isinstance(labels, list):
        return [_named(label, base) for label in labels]
    return base.name_of(labels) if isinstance(labels, str) else labels
