"""A fit's methods for comparing models and choosing terms."""

from __future__ import annotations

from lineal.model.base import FitBase


class Comparing(FitBase):
    pass
