"""Watching lineal run: which of its functions call which, and which of their lines are reached."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

PACKAGE = Path(__file__).parents[1]
_INSIDE, _HERE = f"{PACKAGE}{os.sep}", f"{Path(__file__).parent}{os.sep}"


@dataclass(eq=False)
class Call:
    """A function as reached by one chain of callers. Repeated calls share one of these."""

    code: CodeType
    lines: set[int] = field(default_factory=set)
    callees: dict[CodeType, Call] = field(default_factory=dict)


def trace(action: Callable[[], object]) -> Call:
    """Run `action`, and give the tree of lineal's functions under it.

    Calls into BLAS and LAPACK raise no event of their own, so lines are watched as well as calls.
    """
    root = Call(trace.__code__)
    main: list[Call] = [root]
    stacks = {threading.get_ident(): main}
    waiting = [root]  # the call that last started a thread, and so owns that thread's work

    def on_call(frame: FrameType, event: str, _: Any) -> Any:
        code = frame.f_code
        if not stacks:  # the run is over, and this thread has outlived it
            return sys.settrace(None)
        if code is threading.Thread.start.__code__:
            waiting[0] = main[-1]
        if not code.co_filename.startswith(_INSIDE) or code.co_filename.startswith(_HERE):
            return None
        stack = stacks.setdefault(threading.get_ident(), [])
        call = (stack or waiting)[-1].callees.setdefault(code, Call(code))
        stack.append(call)

        def on_line(frame: FrameType, event: str, _: Any) -> Any:
            if event == "line":
                call.lines.add(frame.f_lineno)
            elif event == "return":
                stack.pop()
            return on_line

        return on_line

    before, before_in_threads = sys.gettrace(), threading.gettrace()
    threading.settrace(on_call)
    sys.settrace(on_call)
    try:
        action()
    finally:
        sys.settrace(before)
        stacks.clear()
        threading.settrace(before_in_threads)
    return root
