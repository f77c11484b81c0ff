"""Where a network runs."""

from typing import Literal, get_args

from wetread.domain.errors import UsageError

Device = Literal["auto", "cpu", "cuda"]


def check_device(name: str) -> None:
    if name not in get_args(Device):
        raise UsageError(f"unknown device '{name}'; choose from {', '.join(get_args(Device))}")
