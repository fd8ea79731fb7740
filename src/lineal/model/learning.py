"""A fit's methods that explain and check it."""

from __future__ import annotations

from lineal.model.base import FitBase


class Learning(FitBase):
    pass
