"""The route that a fit really took, told from the record that it keeps."""

from __future__ import annotations

from lineal.estimators.least_squares import trend
from lineal.learn.blocks import Block, Table, code
from lineal.learn.explanation import Step
from lineal.learn.maths import number
from lineal.learn.worksheet import Worksheet


def route(sheet: Worksheet) -> Step:
    model, square = sheet.model, f"X'{sheet.W}X"
    methods = tuple(step.method for step in model.steps)
    title = "The route that this fit took"
    if model.spec.method != "auto":
        return Step(
            title,
            methods,
            f"You asked for the method {code(model.spec.method)}, so it ran on $X$ as it "
            f"stands. With a condition number of {number(model.condition, 3)}, it promises about "
            f"{model.solution.digits:.0f} digits. The default checks, and does more if need be.",
        )
    opening = "lineal reaches the same triangle by a faster road."
    if model.rows is None:  # no reflections were shown
        opening = (
            "QR writes $X = QR$, where $Q$ has orthonormal columns and $R$ is a triangle, zero "
            "below its diagonal. $Rb = Q'y$ is then solved from the bottom row up. R's `lm` finds "
            "the triangle by reflecting the rows, and lineal by a faster road."
        )
    content: list[str | Block] = [
        f"{opening} Since $Q'Q = I$, ${square} = R'R$. "
        "So it adds up the cross-products, a block of rows at a time, and Cholesky's method finds "
        "$R$ from them. The risk is that products square the condition number, which doubles the "
        "digits lost. "
        + "Centring each column first takes away the most common cause. " * sheet.intercept
        + "It then estimates the digits that are left, and that decides whether it goes on."
    ]
    if model.design.absorbed is not None:
        term = model.design.absorbed
        content.append(
            f"The {len(model.design.spans[term]):,} columns of "
            f"{code(model.design.terms.labels[term])} were absorbed: the other columns were taken "
            "as deviations from their means in each level, that small problem was solved, and "
            "each level's coefficient followed from its means."
        )
    rows = [
        (f"{count}. {step.method}", f"{abs(step.digits):.1f}")
        for count, step in enumerate(model.steps, 1)
    ]
    content.append(Table(["pass over the rows", "digits promised"], rows))
    if methods == (trend.METHOD,):
        content.append(
            "A few rows showed the fit to be so close that its residuals would cancel. So their "
            "slopes' share was taken out of the response first, and added back to the sums."
        )
    elif len(model.steps) == 1:
        content.append("That was enough, so one pass did it.")
    else:
        columns, response = model.solution.growth
        cause = (
            "some columns are nearly combinations of the others"
            if columns >= response and not model.is_perfect
            else "the residuals are so small beside the response that they cancel"
        )
        content.append(
            f"The first pass promised too little, because {cause}. So the rows were read again "
            f"with each number cut into {model.steps[-1].slices} slices, short enough for their "
            "products to be exact. Then Cholesky's method ran again, on columns that its first "
            "round had made nearly orthogonal. That is Cholesky-QR."
        )
    return Step(title, methods, *content)
