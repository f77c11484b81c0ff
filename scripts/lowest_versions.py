"""Print a pip requirement for the lowest declared version of each dependency, and of those of the named extras."""

import sys
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = [requirement for name in sys.argv[1:] for requirement in project["optional-dependencies"][name]]
for requirement in (*project["dependencies"], *extras):
    if not requirement.startswith("wetread"):
        print(requirement.replace(">=", "=="))
