"""A fit's methods that give tidy tables."""

from __future__ import annotations

from lineal.model.base import FitBase


class Tidy(FitBase):
    pass
