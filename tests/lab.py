"""A real JupyterLab or Notebook 7 on localhost, driven by Chromium."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parent.parent
PATIENCE = 180  # seconds; a first search also compiles its kernels
CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
_PANEL = "window.jupyterapp?.shell.currentWidget"
_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
    "docmanager-extension/plugin": {"autosave": False},
}


@contextmanager
def _server(folder, theme):
    """Yield the address and token of a server that keeps all of its files in `folder`."""
    for name, values in (_SETTINGS | {"apputils-extension/themes": {"theme": f"JupyterLab {theme}"}}).items():
        path = folder / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    token = secrets.token_hex(16)
    own = {f"JUPYTER_{name}_DIR": str(folder / name.lower()) for name in ("CONFIG", "DATA", "RUNTIME")}
    own |= {f"JUPYTERLAB_{name}_DIR": str(folder / name.lower()) for name in ("SETTINGS", "WORKSPACES")}
    own |= {"IPYTHONDIR": str(folder / "ipython"), "JUPYTER_TOKEN": token, "PYTHONPATH": str(ROOT)}
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
    ]
    command += ["--LabApp.extension_manager=readonly", "--LabApp.news_url=None", "--expose-app-in-browser"]
    command += ["--JupyterNotebookApp.expose_app_in_browser=True", "--ServerApp.terminals_enabled=False"]
    with (folder / "server.log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, env=os.environ | own, stdout=log, stderr=log)
    try:
        info, deadline = folder / "runtime" / f"jpserver-{server.pid}.json", time.monotonic() + PATIENCE
        while not (info.exists() and info.read_text().endswith("}")):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"JupyterLab did not start:\n{(folder / 'server.log').read_text()}")
            time.sleep(0.1)
        yield f"http://127.0.0.1:{json.loads(info.read_text())['port']}", token
    finally:
        server.terminate()
        server.wait(PATIENCE)


class Lab:
    def __init__(self, folder, page, address, token):
        self.folder, self.page, self._address, self._token = folder, page, address, token
        self.front_end = "lab"  # or "notebook"
        page.on("dialog", lambda dialog: dialog.accept())  # "Leave this page?"
        self.outside = []  # requests for anything but the server, none of which is let through
        page.context.route(lambda url: not url.startswith(address), self._refuse)

    def _refuse(self, route):
        self.outside.append(route.request.url)
        route.abort()

    def command(self, name):
        self.page.evaluate("name => window.jupyterapp.commands.execute(name).then(() => null)", name)

    def open(self, name, cells=None):
        """Open a notebook, after writing it if its `cells` are given."""
        self.name = name
        if cells is not None:
            kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
            book = nbformat.v4.new_notebook(
                cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel
            )
            nbformat.write(book, self.folder / f"{name}.ipynb")
        route = f"lab/workspaces/{Path(name).name}/tree" if self.front_end == "lab" else "notebooks"
        self.page.goto(f"{self._address}/{route}/{name}.ipynb?token={self._token}")
        self._settle()

    def reload(self):
        self.page.reload()
        self._settle()

    def _settle(self):
        self.page.wait_for_function(
            f"{_PANEL}?.sessionContext?.session?.kernel?.connectionStatus == 'connected'"
        )
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def output(self, position):
        return self.page.locator(".jp-Notebook .jp-Cell").nth(position).locator(".jp-OutputArea")

    def run(self, position, code=None):
        """Run a cell, after replacing its code if that is given, and return its output area."""
        self.page.evaluate(
            f"""([i, code]) => {{
                const notebook = {_PANEL}.content;
                notebook.activeCellIndex = i;
                if (code !== null) notebook.activeCell.model.sharedModel.setSource(code);
            }}""",
            [position, code],
        )
        self.command("notebook:run-cell")
        return self.output(position)

    def wait_for_kernel(self):
        """Return once the kernel has answered all that it was sent, without moving the focus."""
        self.page.evaluate(f"{_PANEL}.sessionContext.session.kernel.requestKernelInfo().then(() => null)")
        self.page.evaluate("new Promise(requestAnimationFrame)")

    def sources(self):
        return self.page.evaluate(f"[...{_PANEL}.model.cells].map(cell => cell.sharedModel.getSource())")

    def save(self):
        """Save the notebook, and return the HTML of its outputs."""
        self.page.evaluate(f"{_PANEL}.context.save()")
        cells = nbformat.read(self.folder / f"{self.name}.ipynb", 4).cells
        return "".join(each.get("data", {}).get("text/html", "") for cell in cells for each in cell.outputs)

    def drag(self, handle, share, release=True):
        """Drag a slider's handle to a `share` of the way along it."""
        handle.hover()
        track = handle.locator("xpath=ancestor::div[contains(@class, 'noUi-base')]").bounding_box()
        self.page.mouse.down()
        self.page.mouse.move(track["x"] + share * track["width"], track["y"], steps=8)
        if release:
            self.page.mouse.up()


@contextmanager
def jupyter_lab(folder, theme="Light", width=1366, height=768):
    expect.set_options(timeout=1000 * PATIENCE)
    with _server(Path(folder), theme) as (address, token), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(1000 * PATIENCE)
        yield Lab(Path(folder), page, address, token)
        browser.close()
