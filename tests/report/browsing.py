"""Real browsers, as the system has them. Import the fixtures into a test module."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)

# Neither browser can look a name up or use a proxy, so its updates and telemetry reach nothing.
CHROMIUM = {
    "args": [
        "--disable-background-networking",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
}
FIREFOX = {
    "channel": "moz-firefox",  # Mozilla's own build, over WebDriver BiDi.
    "firefox_user_prefs": {
        "network.dns.disabled": True,
        "network.trr.mode": 5,
        "network.proxy.type": 0,
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
        "dom.push.connection.enabled": False,
    },
}
BROWSERS = {"chromium": (("chromium", "chromium-browser"), CHROMIUM), "firefox": (("firefox-esr", "firefox"), FIREFOX)}


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    commands, options = BROWSERS[request.param]
    if not (executable := next(filter(None, map(shutil.which, commands)), None)):
        pytest.skip(f"{request.param} is not on the PATH")
    with sync_playwright() as playwright:
        launched = getattr(playwright, request.param).launch(executable_path=executable, **options)
        yield launched
        launched.close()


@pytest.fixture
def chromium_only(browser):
    if browser.browser_type.name != "chromium":
        pytest.skip("Firefox cannot be made to print or to have a touch screen")
