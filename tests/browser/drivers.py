"""Chromium, Firefox and WebKit behind the same few steps, so that one test serves all three."""

import contextlib
import json
import socket
from http.client import HTTPConnection

import playwright.sync_api
from servers import Server, free_port, program, wait_until

PREFERENCES = {
    # Every name leads to loopback with no look-up, and all but *.test go to a proxy that is shut.
    "network.dns.forceResolve": "127.0.0.1",
    "network.dns.native_https_query": False,
    "network.trr.mode": 5,
    "network.proxy.type": 1,
    "network.proxy.socks": "127.0.0.1",
    "network.proxy.no_proxies_on": ".test",
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.security.https_first": False,
    "devtools.jsonview.enabled": False,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
    # Under remote control Firefox would repeat a form without the question that people get.
    "dom.confirm_repost.testing.always_accept": False,
}


class DriverError(Exception):
    pass


class Driver:
    """A subclass has `goto`, `run`, `press` and `start_afresh`."""

    def until(self, step, *arguments):
        """Repeat a step until it gives something, as pages come and go."""

        def attempt():
            with contextlib.suppress(DriverError, playwright.sync_api.Error):
                return step(*arguments)

        return wait_until(attempt, f"{step.__name__}{arguments}")

    def value_of(self, condition):
        """Wait for a JavaScript expression in the page to be true, and return its value."""
        return self.until(self.run, condition)

    def shows(self, text):
        """Wait for `text` to be on the page, and return all the page's text."""
        everything = "document.body.innerText"
        is_shown = f"{everything}.includes({json.dumps(text)}) && document.readyState !== 'loading'"
        return self.value_of(f"{is_shown} && {everything}")

    def click(self, label):
        self.press(f"//*[self::a or self::button][not(@hidden)][.='{label}']")

    def leave_by(self, script):
        """Run a script that leaves the page, which may be gone before it can answer."""
        with contextlib.suppress(DriverError, playwright.sync_api.Error):
            self.run(script)

    def go_back(self):
        self.leave_by("history.back()")


class Chromium(Driver):
    def __init__(self, tab):
        self.tab = tab

    def start_afresh(self):
        self.tab.context.close()

    def goto(self, url):
        self.tab.goto(url, wait_until="commit")

    def run(self, expression):
        return self.tab.evaluate(expression)

    def press(self, path):
        self.tab.locator(path).click(no_wait_after=True)


class Firefox(Driver, Server):
    """It is driven through Marionette, its own remote protocol."""

    def __init__(self, folder):
        port = free_port()
        self.shut_proxy = socket.socket()
        self.shut_proxy.bind(("127.0.0.1", 0))
        own = {
            "marionette.port": port,
            "network.proxy.socks_port": self.shut_proxy.getsockname()[1],
            "browser.download.dir": str(folder / "downloads"),
        }
        (folder / "downloads").mkdir()
        (folder / "user.js").write_text(
            "".join(
                f'user_pref("{name}", {json.dumps(value)});\n'
                for name, value in {**PREFERENCES, **own}.items()
            )
        )
        options = "--headless --marionette --remote-allow-system-access --no-remote --profile"
        command = [program("firefox-esr"), *options.split(), folder]
        super().__init__(command, port, folder, env={"HOME": folder})

    def __enter__(self):
        self.start()
        with socket.create_connection(("127.0.0.1", self.port), timeout=120) as connection:
            self.stream = connection.makefile("rwb")
        self.receive()
        options = {"pageLoadStrategy": "none", "unhandledPromptBehavior": "ignore"}
        self.send("WebDriver:NewSession", acceptInsecureCerts=True, **options)
        return self

    def __exit__(self, *error):
        self.stream.close()
        self.stop()
        self.shut_proxy.close()

    def receive(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def send(self, command, **parameters):
        message = json.dumps([0, 1, command, parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        if error:
            raise DriverError(f"{error['error']}: {error['message']}")
        return result.get("value", result) if isinstance(result, dict) else result

    def in_chrome(self, script):
        """Run a script in the browser's own window."""
        self.send("Marionette:SetContext", value="chrome")
        try:
            return self.send("WebDriver:ExecuteScript", script=script)
        finally:
            self.send("Marionette:SetContext", value="content")

    def start_afresh(self):
        """Go on in a new tab, with no cookies."""
        tab = self.send("WebDriver:NewWindow", type="tab")["handle"]
        self.send("WebDriver:CloseWindow")
        self.send("WebDriver:SwitchToWindow", handle=tab)
        self.in_chrome("Services.cookies.removeAll()")

    def press_reload(self):
        """Run the button's command: the button itself ignores clicks just after a slow load."""
        self.in_chrome("setTimeout(() => BrowserCommands.reload())")

    def goto(self, url):
        self.send("WebDriver:Navigate", url=url)

    def run(self, expression):
        return self.send("WebDriver:ExecuteScript", script=f"return {expression}")

    def press(self, path):
        found = self.until(lambda: self.send("WebDriver:FindElement", using="xpath", value=path))
        self.send("WebDriver:ElementClick", id=next(iter(found.values())))

    def answer_dialog(self, yes):
        self.until(self.send, "WebDriver:GetAlertText")
        self.send("WebDriver:AcceptAlert" if yes else "WebDriver:DismissAlert")


class WebKit(Driver, Server):
    """WebKitGTK, which shares its engine with Safari but not its network code.

    It asks the system for addresses, so visit only 127.0.0.1 and localhost.
    """

    def __init__(self, folder):
        port = free_port()
        command = [program("xvfb-run"), "-a", program("WebKitWebDriver"), f"--port={port}"]
        env = {"HOME": folder, "TMPDIR": folder, "GIO_USE_PROXY_RESOLVER": "dummy"}
        super().__init__(command, port, folder, env={**env, "WEBKIT_DISABLE_DMABUF_RENDERER": 1})
        self.session = ""

    def __enter__(self):
        self.start()
        self.open_session()
        return self

    def __exit__(self, *error):
        try:
            self.send("", "DELETE")
        finally:
            self.stop()

    def open_session(self):
        options = {"pageLoadStrategy": "none", "acceptInsecureCerts": True}
        self.session = ""
        self.session = "/" + self.send("", capabilities={"alwaysMatch": options})["sessionId"]

    def send(self, command, method="POST", patience=120, **parameters):
        with contextlib.closing(HTTPConnection("127.0.0.1", self.port, patience)) as connection:
            connection.request(method, f"/session{self.session}{command}", json.dumps(parameters))
            reply = connection.getresponse()
            value = json.load(reply)["value"]
        if reply.status != 200:
            raise DriverError(f"{value['error']}: {value['message']}")
        return value

    def start_afresh(self):
        self.send("", "DELETE")
        self.open_session()

    def press_reload(self):
        self.send("/refresh")

    def goto(self, url):
        self.send("/url", url=url)

    def run(self, expression):
        # A script that reaches a page as it is being left is never answered.
        with contextlib.suppress(TimeoutError):
            return self.send("/execute/sync", patience=3, script=f"return {expression}", args=[])

    def press(self, path):
        found = self.until(lambda: self.send("/element", using="xpath", value=path))
        self.send(f"/element/{next(iter(found.values()))}/click")
