"""A fit's methods that draw it."""

from __future__ import annotations

from lineal.model.base import FitBase


class Pictures(FitBase):
    pass
