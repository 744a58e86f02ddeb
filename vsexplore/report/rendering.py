"""Pages from their templates. Each is one file, which needs no network."""

import base64
import json
import operator
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import jinja2
import pandas as pd

from vsexplore._version import VERSION
from vsexplore.report.words import shown


def render(template: str, figures: Mapping[str, bytes] | None = None, **context: Any) -> str:
    """`figures` are PNG files by name."""
    sources = {
        name: "data:image/png;base64," + base64.b64encode(image).decode()
        for name, image in (figures or {}).items()
    }
    return _environment().get_template(template).render(figures=sources, **context)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("vsexplore.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    environment.globals["version"] = VERSION
    environment.filters |= {"figure": _figure, "merged": operator.or_, "flat": _flat}
    environment.tests["numeric"] = pd.api.types.is_any_real_numeric_dtype
    return environment


def _figure(value: Any, spec: str = ",") -> str:
    """The spec "auto" suits a value of any size."""
    if pd.isna(value) is True:
        return "\N{EN DASH}"
    return shown(value) if spec == "auto" else format(value, spec)


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """Nested settings, as the command line would spell them."""
    for key, value in settings.items():
        if isinstance(value, Mapping) and value:
            yield from _flat(value, f"{prefix}{key}.")
        else:
            text = json.dumps(value, ensure_ascii=False, default=str)
            yield f"{prefix}{key}={value if isinstance(value, str) else text}"
