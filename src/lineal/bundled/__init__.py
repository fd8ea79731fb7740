"""The bundled data sets. Each is a CSV file beside this one; `types.json` has what CSV cannot."""

from __future__ import annotations

import json
from importlib.resources import files
from typing import TYPE_CHECKING

from lineal.bundled.catalogue import CATALOGUE
from lineal.errors import LinealError, quoted, suggestion

if TYPE_CHECKING:
    import pandas as pd


def dataset(name: str) -> pd.DataFrame:
    """A bundled data set, with R's columns, levels and row names. `datasets()` lists them.

    >>> list(lineal.dataset("janka"))
    ['dens', 'hardness']
    >>> lineal.dataset("warpbreaks").tension.cat.categories.tolist()
    ['L', 'M', 'H']
    """
    import pandas as pd

    if not isinstance(name, str) or name not in CATALOGUE:
        raise LinealError(
            f"There is no data set {quoted(name)}. {suggestion(name, CATALOGUE)} "
            "`lineal.datasets()` lists them all."
        )
    folder = files(__name__)
    entry = json.loads(folder.joinpath("types.json").read_bytes()).get(name, {})
    types = {
        column: kind if isinstance(kind, str) else pd.CategoricalDtype(**kind)
        for column, kind in entry.get("columns", {}).items()
    }
    with folder.joinpath(f"{name}.csv").open("rb") as file:
        return pd.read_csv(file, dtype=types, index_col=0 if entry.get("row_names") else None)


def datasets() -> pd.DataFrame:
    """The bundled data sets by name: `rows`, `columns`, `description` and `source`.

    >>> lineal.datasets().loc["cars", "source"]
    'M. Ezekiel (1930), Methods of Correlation Analysis, Wiley.'
    """
    import pandas as pd

    return pd.DataFrame(
        [(*dataset(name).shape, *words) for name, words in CATALOGUE.items()],
        index=pd.Index(list(CATALOGUE), name="name"),
        columns=["rows", "columns", "description", "source"],
    )
