"""What every group of a fit's methods shares."""

from __future__ import annotations

import sys
from collections import ChainMap
from collections.abc import Mapping
from typing import Any

from lineal.core.model import Model


class FitBase:
    def __init__(self, model: Model) -> None:
        self._model = model


def caller_variables() -> Mapping[str, Any]:
    """The variables visible where the function that calls this one was called."""
    frame = sys._getframe(2)
    return ChainMap(dict(frame.f_locals), frame.f_globals)
