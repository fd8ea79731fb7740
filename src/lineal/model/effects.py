"""A fit's methods for marginal means and transformations."""

from __future__ import annotations

from lineal.model.base import FitBase


class Effects(FitBase):
    pass
