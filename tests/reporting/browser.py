"""Pages in a real browser: the Chromium on the PATH."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET = ("gpu", "quic", "background-networking", "component-update", "sync")
# Every chart that is in view has been drawn at its present width and in the present colours.
SETTLED = """[...document.querySelectorAll("figure.chart")].every(figure => {
    const width = figure.querySelector(".plot").clientWidth;
    return !width || figure.dataset.drawn === `${width} ${matchMedia("(prefers-color-scheme: dark)").matches}`;
})"""


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[f"--disable-{name}" for name in QUIET])
        yield browser
        browser.close()


@contextmanager
def opened(browser, path, width=1280, scheme="light", motion="reduce", touch=False):
    """The page may log nothing, open no dialogue, and ask for nothing but itself."""
    size, troubles = {"width": width, "height": 900}, []
    device = {
        "viewport": size,
        "color_scheme": scheme,
        "reduced_motion": motion,
        "has_touch": touch,
        "is_mobile": touch,
    }
    with browser.new_context(**device, offline=True) as context:
        page = context.new_page()
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", lambda error: troubles.append(str(error)))
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.is_navigation_request() or troubles.append(request.url))
        page.goto(path.resolve().as_uri())
        try:
            settle(page)
            yield page
        finally:
            assert not troubles, troubles


def settle(page):
    page.wait_for_function(SETTLED, polling=50, timeout=60_000)
