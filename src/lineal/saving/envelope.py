"""The envelope of a saved fit: strict JSON with a version and a checksum; arrays are exact."""

from __future__ import annotations

import hashlib
import json
import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lineal.errors import LinealError, quoted
from lineal.files.atomic import written_whole

FORMAT = "lineal-fit"
VERSION = 2

Json = dict[str, Any]


def values_of(value: object, keys: str) -> Json:
    """Some attributes, under the file's keys. "key:name" is for an attribute of another name."""
    return {key.split(":")[0]: getattr(value, key.split(":")[-1]) for key in keys.split()}


def build(kind: Callable[..., Any], stored: Json, keys: str, **others: Any) -> Any:
    """The reverse of `values_of`."""
    values = {key.split(":")[-1]: stored[key.split(":")[0]] for key in keys.split()}
    return kind(**{k: tuple(v) if isinstance(v, list) else v for k, v in values.items()}, **others)


def write(path: str | os.PathLike[str], fit: Json, inputs: Sequence[str] | None = ()) -> None:
    entries = (f"  {json.dumps(key)}: {_dumps(_encoded(value))}" for key, value in fit.items())
    body = "{\n" + ",\n".join(entries) + "\n }"
    head = {
        "format": FORMAT,
        "version": VERSION,
        "sha256": _checksum(json.loads(body, parse_int=float)),
    }
    with written_whole(path, () if inputs is None and _is_replaceable(path) else inputs) as draft:
        draft.write_text(f'{_dumps(head)[:-1]},\n "fit": {body}}}\n', encoding="utf-8")


def _is_replaceable(path: str | os.PathLike[str]) -> bool:
    """Whether the file is empty or a saved fit, and so cannot be what a query reads."""
    try:
        if not (target := Path(path).expanduser()).is_file():
            return False
        with target.open("rb") as file:
            head = file.read(64)
    except (OSError, TypeError, ValueError, RuntimeError):
        return False
    return not head or f'"{FORMAT}"'.encode() in head


def read(path: str | os.PathLike[str]) -> tuple[int, Json]:
    """The format's version, and the fit."""
    try:
        text = Path(path).expanduser().read_text(encoding="utf-8-sig")
        whole = json.loads(text, parse_int=float)
    except OSError as error:
        raise LinealError(f"Cannot read {quoted(path)}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise damaged(path, f"it is not complete JSON ({error})") from None
    if not isinstance(whole, dict) or whole.get("format") != FORMAT:
        raise LinealError(f"{quoted(path)} is not a fit that lineal saved.")
    version = whole.get("version")
    if isinstance(version, float) and version > VERSION:
        raise LinealError(
            f"{quoted(path)} was saved by a newer lineal, in format version {version:g}; "
            f"this one reads up to version {VERSION}. Upgrade lineal to open it."
        )
    if version not in range(1, VERSION + 1) or whole.get("sha256") != _checksum(whole.get("fit")):
        raise damaged(path, "its contents do not match its version and checksum")
    try:
        fit: Json = json.loads(text, object_hook=_decoded)["fit"]
    except (ValueError, TypeError) as error:
        raise damaged(path, str(error)) from None
    return int(whole["version"]), fit


def damaged(path: str | os.PathLike[str], reason: str) -> LinealError:
    return LinealError(
        f"{quoted(path)} is damaged, or is not a saved fit: {reason}. "
        "Restore the file from a copy, or fit and save the model again."
    )


def _dumps(value: Any) -> str:
    return json.dumps(value, allow_nan=False)


def _checksum(fit: Any) -> str:
    """Of the content, read with every number as a float, so that reformatting does no harm."""
    return hashlib.sha256(json.dumps(fit, sort_keys=True).encode()).hexdigest()


def _encoded(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        values = value.ravel().tolist()
        if not np.isfinite(value).all():
            values = _encoded(values)
        kind = {"b": "bool", "f": "float"}.get(value.dtype.kind, "int")
        return {"$array": kind, "shape": value.shape, "values": values}
    if isinstance(value, dict):
        return {str(key): _encoded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_encoded(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    return value.item() if isinstance(value, np.generic) else value


def _decoded(value: Json) -> Any:
    if value.keys() == {"$array", "shape", "values"}:
        kind = {"bool": bool, "int": int}.get(value["$array"], float)
        return np.array(value["values"], dtype=kind).reshape(value["shape"])
    return float(value["$float"]) if value.keys() == {"$float"} else value
