"""A design's cross-products again, under weights that depend on an earlier estimate."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from lineal.arrays import Array
from lineal.design.design import Design
from lineal.design.frame import Recipe
from lineal.design.matrix import MatrixBlock
from lineal.engine.assemble import assemble
from lineal.engine.panels import exact_panel
from lineal.engine.screening import Tally
from lineal.engine.totals import Pass, Totals, cell_plan
from lineal.kernels import self_product
from lineal.solve import extended
from lineal.solve.accumulate import Tables, exact_cross_products
from lineal.solve.gram import Gram


@dataclass(slots=True)
class Sums:
    """As `Totals`, where the levels are known and so need no labels."""

    products: Array
    tables: Tables
    longest: int

    def __add__(self, other: Sums) -> Sums:
        tables = {key: extended.add(table, other.tables[key]) for key, table in self.tables.items()}
        products = extended.add(self.products, other.products)
        return Sums(products, tables, max(self.longest, other.longest))

    def gram(
        self,
        recipe: Recipe,
        design: Design,
        centre: Array,
        n: int,
        slices: int = 1,
        scale: Array | None = None,
    ) -> Gram:
        levels = {v: coding.levels for v, coding in design.codings.items()}
        totals = Totals(self.products, self.tables, levels, {}, Tally(n, n), self.longest)
        return assemble(
            totals, design, Pass(recipe, design.layout, centre, False, False, scale, slices)
        )


def weighted_sums(block: MatrixBlock, roots: Array, response: Array | None = None) -> Sums:
    """Of the block's panel times `roots`, which overwrites it while it is still in the cache.

    `response` takes the place of the block's own, and has been multiplied by `roots` already.
    """
    panel, layout = block.panel, block.design.layout
    panel[0] = roots
    if response is None:
        panel[1:] *= roots
    else:
        panel[1:-1] *= roots
        panel[-1] = response
    tables = {}
    if layout.factors:
        plan = cell_plan(layout, tuple(_counts(block).items()), len(block).bit_length())
        sums = plan.start()
        plan.add(sums, panel, block.codes, first_row_is_ones=False)
        tables = {factors: table[None] for factors, table in plan.finish(sums).items()}
    return Sums(self_product(panel)[None], tables, len(block))


def exact_weighted_sums(
    block: MatrixBlock,
    roots: Array,
    response: Array,
    recipe: Recipe,
    centre: Array,
    slices: int,
    scale: Array | None = None,
) -> Sums:
    """The same to many more digits."""
    frame, layout = block.frame, block.design.layout
    values = frame.values | {
        0: np.divide(response, roots, out=np.zeros(len(block)), where=roots != 0)
    }
    frame = replace(frame, values=values, weights=roots * roots, offset=None)
    panel = exact_panel(frame, layout, recipe.scope, centre, scale)
    return Sums(
        *exact_cross_products(panel, slices, block.codes, _counts(block), layout.tables), len(block)
    )


def _counts(block: MatrixBlock) -> dict[int, int]:
    return {v: len(coding.levels) for v, coding in block.design.codings.items()}
