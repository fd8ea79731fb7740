"""The chain of calls from `lm` down to BLAS and LAPACK, watched as the fit runs again."""

from __future__ import annotations

import inspect
import linecache
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np
import pandas as pd

from lineal.data.columns import Column, Factor
from lineal.data.settings import options
from lineal.design.binding import CONSTANTS
from lineal.design.values import numbers
from lineal.errors import LinealWarning, joined
from lineal.estimators.model import Model
from lineal.learn.blocks import Items, Listing, code
from lineal.learn.explanation import Step
from lineal.learn.tracing import PACKAGE, Call, trace
from lineal.learn.worksheet import Sheet

TITLE = "The code that ran"

_KERNEL = re.compile(r"\b(?:(?:lapack|blas|(?:np\.)?linalg)\.\w+|np\.(?:dot|matmul))(?=\()")
#: What the routines of other people's libraries do. lineal's own names come from the trace.
_ROUTINES = {
    "np.dot": "BLAS `dgemm`, `dsyrk` or `dgemv`: a product of matrices",
    "np.matmul": "BLAS `dgemm`: many small products of matrices",
    "dgemm": "BLAS: a product of matrices",
    "dsyrk": "BLAS: a matrix times its own transpose",
    "dpotrf": "LAPACK: Cholesky's method, which finds the triangle $R$ from $R'R$",
    "dposv": "LAPACK: Cholesky's method and substitution, in one call",
    "dtrtrs": "LAPACK: substitution through a triangle",
    "dtrtri": "LAPACK: the inverse of a triangle",
    "qr": "LAPACK `dgeqrf`: Householder's reflections",
    "cholesky": "LAPACK `dpotrf`: Cholesky's method",
    "svd": "LAPACK `dgesdd`: singular values",
    "cond": "LAPACK `dgesdd`: singular values, for the condition number",
    "inv": "LAPACK `dgesv`: an inverse",
    "solve_triangular": "LAPACK `dtrtrs`: substitution through a triangle",
}


def obstacle(sheet: Sheet[Model]) -> str | None:
    return "a saved fit holds no rows to run it on again" if sheet.model.rows is None else None


def steps(sheet: Sheet[Model]) -> Iterator[Step]:
    again: list[Model] = []
    replay = _replay(sheet)
    with warnings.catch_warnings(), options(threads=1):
        warnings.simplefilter("ignore", LinealWarning)  # the fit has given them already
        (top,) = trace(lambda: again.append(replay()._model)).callees.values()
    chain = list(_chain(top))
    kernels: dict[CodeType, dict[int, list[str]]] = {}
    for _, call in chain:
        if found := _kernels(call):
            kernels.setdefault(call.code, {}).update(found)
    yield Step(
        "The chain of calls",
        pd.DataFrame(
            [
                (depth, c.code.co_qualname, c.code.co_filename, c.code.co_firstlineno)
                for depth, c in chain
            ],
            columns=["depth", "function", "file", "line"],
        ),
        "The model has just been fitted again, with Python reporting each line that ran. These "
        "are the calls that led to BLAS or LAPACK, the compiled libraries that do the arithmetic "
        "here, as they do in R. The files are in lineal's own folder, `lineal.__path__[0]`."
        + " What ran on Dask's workers is out of sight."
        * ("dask" in type(sheet.model.source).__module__),
        Listing(_tree(chain)),
    )
    kept = sheet.kept[np.isfinite(sheet.coef[sheet.kept])]
    used = dict.fromkeys(k for lines in kernels.values() for ks in lines.values() for k in ks)
    yield Step(
        "What the libraries did",
        sheet.series(again[0].estimate.coef[kept, 0], kept),
        Items([f"{code(name)} is {_routine(name)}." for name in used]) if used else None,
        "The run that was watched gave these coefficients:",
        sheet.listing(kept, {"$b$": again[0].estimate.coef[kept, 0]}),
    ).compared("`coef()`", sheet.coef[kept], sheet.coef_scale(kept))
    for function in dict.fromkeys([top.code, *kernels]):
        yield _source(function, kernels.get(function, {}))


def _replay(sheet: Sheet[Model]) -> Callable[[], Any]:
    """The call that made the fit, on the rows that it holds."""
    spec, recipe = sheet.model.spec, sheet.model.recipe
    # Arrays among the arguments have since become columns of the source, under these names.
    by_row = {"weights": recipe.weights, "subset": recipe.subset, "offset": recipe.offset}
    constants = {
        name: _as_python(value)
        for name, value in recipe.scope.constants.items()
        if name not in {*spec.env, *CONSTANTS}
    }
    accepted = inspect.signature(spec.entry_point).parameters
    settings = "na_action", "contrasts", "tol", "method", "family", "link", "start", "maxit"
    return partial(
        spec.entry_point,
        recipe.terms.text,
        sheet.model.source,
        **{name: node.text for name, node in by_row.items() if node is not None},
        **{name: getattr(spec, name) for name in settings if name in accepted},
        env={**constants, **recipe.scope.functions, **spec.env},
    )


def _as_python(constant: Column) -> Any:
    """A value that the formula took from the caller's variables."""
    if not isinstance(constant, Factor):
        return numbers(constant).tolist()
    labels = np.array([*constant.labels, None], dtype=object)[constant.codes]
    return np.asarray(constant.codes > 0 if constant.kind == "logical" else labels).tolist()


def _routine(name: str) -> str:
    return _ROUTINES.get(name) or _ROUTINES.get(name.rpartition(".")[2], "compiled linear algebra")


def _kernels(call: Call) -> dict[int, list[str]]:
    """The lines of this call that ran and that name a routine of BLAS or LAPACK."""
    text = {n: linecache.getline(call.code.co_filename, n) for n in sorted(call.lines)}
    return {n: found for n, line in text.items() if (found := _KERNEL.findall(line))}


def _chain(call: Call, depth: int = 0) -> Iterator[tuple[int, Call]]:
    """The calls that lead to a kernel, from the top down; lambdas and the like are passed over."""
    named = not call.code.co_name.startswith("<") or bool(_kernels(call))
    below = [link for callee in call.callees.values() for link in _chain(callee, depth + named)]
    if named and (below or _kernels(call) or not depth):
        yield depth, call
    yield from below


def _place(function: CodeType) -> str:
    return f"{Path(function.co_filename).relative_to(PACKAGE).as_posix()}:{function.co_firstlineno}"


def _tree(chain: list[tuple[int, Call]]) -> str:
    lines = []
    for depth, call in chain:
        name = " " * depth + call.code.co_qualname.rpartition("<locals>.")[2]
        lines.append(f"{name + ' ':.<46} {_place(call.code)}")
        routines = dict.fromkeys(k for found in _kernels(call).values() for k in found)
        if routines:
            lines.append(f"{' ' * depth} → {', '.join(routines)}")
    return "\n".join(lines)


def _source(function: CodeType, marked: dict[int, list[str]]) -> Step:
    lines, first = inspect.getsourcelines(function)
    text = textwrap.dedent("".join(lines))
    numbered = [
        f"{'→' if n in marked else ' '}{n:4} {line}".rstrip()
        for n, line in enumerate(text.splitlines(), first)
    ]
    quotes = [i for i, line in enumerate(numbered) for _ in range(line.count('"""'))]
    if len(quotes) > 1 and quotes[1] - quotes[0] > 6:  # a manual's worth of docstring
        numbered[quotes[0] + 1 : quotes[1]] = [f"{'⋮':>5}"]
    routines = list(dict.fromkeys(code(k) for found in marked.values() for k in found))
    return Step(
        f"The source of `{function.co_qualname.rpartition('<locals>.')[2]}`",
        text,
        f"From {code(_place(function))}."
        + f" Arrows mark where it called {joined(routines)}." * bool(routines),
        Listing("\n".join(numbered), "python"),
    )
