"""A fit's methods for simulation."""

from __future__ import annotations

from lineal.model.base import FitBase


class Simulation(FitBase):
    pass
