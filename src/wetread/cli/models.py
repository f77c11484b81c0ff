"""`wetread models`"""

from typing import Annotated

import typer

from wetread.domain import UsageError


def models(name: Annotated[str | None, typer.Argument(help="One to print, as TOML that you can edit.")] = None) -> None:
    """List the ready descriptions of open models, for --model and --writer, or print one."""
    from wetread.outside.specs import PRESETS

    if name is None:
        for known, path in PRESETS.items():
            summary = path.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")
            print(f"{known:26}{summary}")
    elif name in PRESETS:
        print(PRESETS[name].read_text(encoding="utf-8"), end="")
    else:
        raise UsageError(f"no ready model is called '{name}'; there are {', '.join(PRESETS)}")
