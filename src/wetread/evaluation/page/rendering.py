"""Filling in a page's template."""

from typing import Any

import jinja2

from wetread.evaluation import presentation


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["number"] = presentation.number
    environment.globals |= {"title": presentation.title, "interval": presentation.interval}
    return environment.get_template(template).render(**values)
