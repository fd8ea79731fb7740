"""A cached property that threads can use side by side."""

from __future__ import annotations

import sys

if sys.version_info >= (3, 12):
    from functools import cached_property
else:
    import functools
    from typing import TYPE_CHECKING

    if TYPE_CHECKING:
        from functools import cached_property
    else:

        class cached_property(functools.cached_property):  # noqa: N801
            """Python 3.11's takes one lock for all instances, so blocks would wait in turn."""

            def __get__(self, instance, owner=None):
                if instance is None:
                    return self
                value = instance.__dict__[self.attrname] = self.func(instance)
                return value


__all__ = ["cached_property"]
