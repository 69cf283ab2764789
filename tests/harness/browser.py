"""Drives headless Chromium over its DevTools pipe, with no network."""

import base64
import json
import subprocess
from pathlib import Path
from typing import Any

FLAGS = (
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # It cannot start as root with one.
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--hide-scrollbars",
    "--disable-lcd-text",
)


class Browser:
    """One tab. `events` holds all that it has reported since the page was opened."""

    def __init__(self, profile: Path) -> None:
        # Chromium reads commands from descriptor 3 and answers on 4.
        command = [
            "sh",
            "-c",
            'exec chromium "$@" 3<&0 4>&1 >/dev/null 2>&1',
            "sh",
            *FLAGS,
            f"--user-data-dir={profile}",
        ]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.unread = b""
        self.events: list[dict[str, Any]] = []
        self.session: dict[str, str] = {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **tab, flatten=True)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")
        self.call("Page.setLifecycleEventsEnabled", enabled=True)

    def close(self) -> None:
        self.session = {}
        self.call("Browser.close")
        self.process.communicate(timeout=60)

    def receive(self) -> dict[str, Any]:
        assert self.process.stdout
        while b"\0" not in self.unread:
            if not (more := self.process.stdout.read(1 << 16)):
                raise RuntimeError("Chromium has ended")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message: dict[str, Any] = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method: str, **parameters: object) -> Any:
        assert self.process.stdin
        request = {"id": 1, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while "id" not in (answer := self.receive()):
            pass
        if "error" in answer:
            raise RuntimeError(f"{method}: {answer['error']}")
        return answer["result"]

    def heard(self, method: str) -> list[Any]:
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, page: Path, width: int = 1200, scheme: str = "light") -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.events.clear()
        loader = self.call("Page.navigate", url=page.resolve().as_uri())["loaderId"]
        while (loader, "load") not in [(step["loaderId"], step["name"]) for step in self.heard("Page.lifecycleEvent")]:
            self.receive()

    def evaluate(self, expression: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        if "exceptionDetails" in answer:
            raise RuntimeError(f"{expression}: {answer['result']['description']}")
        return answer["result"].get("value")

    def texts(self, selector: str) -> list[str]:
        return list(self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.textContent)"))

    def picture(self, down_to: str = "main") -> bytes:
        """A PNG of the page, from its top to the end of an element."""
        end = f"document.querySelector({json.dumps(down_to)}).getBoundingClientRect().bottom + 10"
        clip = {"x": 0, "y": 0, "width": self.evaluate("innerWidth"), "height": self.evaluate(end), "scale": 1}
        return base64.b64decode(self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)["data"])
