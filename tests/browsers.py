"""Chromium and Firefox behind the few calls that the tests of pages need.

Playwright cannot drive a stock Firefox, so that one is spoken to in WebDriver BiDi.
"""

import contextlib
import itertools
import json
import os
import re
import shutil
import subprocess

import pytest

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
FIREFOX_OFFLINE = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "app.shield.optoutstudies.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}
KEYS = {"Escape": "\ue00c", "Enter": "\ue007", "ArrowRight": "\ue014"}


class Chromium:
    def __init__(self, browser):
        self.page = browser.new_page(offline=True, has_touch=True)
        self.evaluate, self.press = self.page.evaluate, self.page.keyboard.press
        self.move, self.click = self.page.mouse.move, self.page.mouse.click
        self.tap = self.page.touchscreen.tap

    def open(self, path):
        self.page.goto(path.as_uri())

    def resize(self, width):
        self.page.set_viewport_size({"width": width, "height": 800})


class Firefox:
    def __init__(self, socket):
        self.socket, self.ids = socket, itertools.count()
        self.send("session.new", capabilities={})
        self.tab = {"context": self.send("browsingContext.create", type="tab")["context"]}

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.ids), "method": method, "params": params}))
        reply = json.loads(self.socket.recv(60))
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, path):
        self.send("browsingContext.navigate", url=path.as_uri(), wait="complete", **self.tab)

    def resize(self, width):
        self.send(
            "browsingContext.setViewport", viewport={"width": width, "height": 800}, **self.tab
        )

    def evaluate(self, expression):
        code = f"JSON.stringify(({expression}) ?? null)"
        reply = self.send("script.evaluate", expression=code, target=self.tab, awaitPromise=False)
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    def _point(self, kind, x, y, *then):
        steps = [{"type": "pointerMove", "x": round(x), "y": round(y)}]
        steps += [{"type": step, "button": 0} for step in then]
        device = {"type": "pointer", "id": kind, "parameters": {"pointerType": kind}}
        self.send("input.performActions", actions=[device | {"actions": steps}], **self.tab)

    def move(self, x, y):
        self._point("mouse", x, y)

    def click(self, x, y):
        self._point("mouse", x, y, "pointerDown", "pointerUp")

    def tap(self, x, y):
        self._point("touch", x, y, "pointerDown", "pointerUp")

    def press(self, key):
        steps = [{"type": step, "value": KEYS[key]} for step in ("keyDown", "keyUp")]
        device = {"type": "key", "id": "keys", "actions": steps}
        self.send("input.performActions", actions=[device], **self.tab)


@contextlib.contextmanager
def firefox(profile):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not on PATH")
    connect = pytest.importorskip("websockets.sync.client").connect
    settings = (f"user_pref({json.dumps(pair)[1:-1]});\n" for pair in FIREFOX_OFFLINE.items())
    (profile / "user.js").write_text("".join(settings))
    env = os.environ | {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}  # or its own server's address stands
    command = [program, "--headless", "--no-remote", "--profile", profile]
    command += ["--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as process:
        try:
            found = (re.search(r"BiDi listening on (\S+)", line) for line in process.stderr)
            with connect(next(filter(None, found))[1] + "/session", proxy=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()
