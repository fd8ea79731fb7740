"""A fit's methods for leverage and influence."""

from __future__ import annotations

from lineal.model.base import FitBase


class Influence(FitBase):
    pass
