"""A fit's methods for hypotheses and for tests of its assumptions."""

from __future__ import annotations

from lineal.model.base import FitBase


class Testing(FitBase):
    pass
