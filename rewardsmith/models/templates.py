"""Renders the prompts that Rewardsmith sends to models, which are kept as template files."""

from functools import cache

import jinja2


@cache
def _environment(package: str) -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader(package, ""),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )


def render(package: str | None, name: str, **values: object) -> str:
    return _environment(package).get_template(name).render(values).strip()
