"""Where a fit that was made without `data` finds its variables."""

from __future__ import annotations

import sys
from collections import ChainMap
from collections.abc import Mapping
from typing import Any

_OWN_FRAMES = tuple(
    f"lineal.{part}" for part in ("api", "inference", "estimators", "engine", "errors")
)


def caller_variables() -> Mapping[str, Any]:
    """The variables visible where the user called `lm`, or a method of a fit."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_OWN_FRAMES):
        frame = frame.f_back
    at_top = frame.f_locals is frame.f_globals
    return ChainMap({} if at_top else dict(frame.f_locals), frame.f_globals)
