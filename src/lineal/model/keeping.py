"""A fit's methods for saving it and adding rows to it."""

from __future__ import annotations

from lineal.model.base import FitBase


class Keeping(FitBase):
    pass
