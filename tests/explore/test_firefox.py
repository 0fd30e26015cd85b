"""The page in Debian's Firefox, which Playwright cannot drive. These cover what differs between browsers."""

import os
import shutil

import pytest
from support import require, require_module

import wordvane

pytestmark = pytest.mark.slow

# Beyond geckodriver's own settings. With no names resolved, only the page's numeric address can be reached.
OFFLINE = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}


class Firefox:
    def __init__(self, driver):
        self.driver = driver

    def texts(self, selector):
        return self.each(selector, "element.getClientRects().length ? element.textContent : []")

    def each(self, selector, expression):
        script = f"return [...document.querySelectorAll(arguments[0])].flatMap((element) => {expression})"
        return self.driver.execute_script(script, selector)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def until(self, condition, message=""):
        require_module("selenium.webdriver.support.wait").WebDriverWait(self.driver, 30, 0.05).until(
            lambda _: condition(), message
        )

    def expect(self, selector, texts):
        self.until(lambda: self.texts(selector) == texts, f"{selector} should show {texts}")

    def actions(self):
        return require_module("selenium.webdriver").ActionChains(self.driver, duration=20)


@pytest.fixture(scope="module")
def firefox():
    webdriver = require_module("selenium.webdriver")
    for program in ("firefox-esr", "geckodriver"):  # with both paths given, Selenium downloads nothing
        require(shutil.which(program), program)
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    options.add_argument("-headless")
    for name, value in OFFLINE.items():
        options.set_preference(name, value)
    service = webdriver.FirefoxService(
        shutil.which("geckodriver"), env={**os.environ, "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"}
    )
    with webdriver.Firefox(options, service) as driver:
        yield Firefox(driver)


@pytest.fixture(scope="module")
def keys():
    return require_module("selenium.webdriver").Keys


def test_search_by_keyboard_then_walk_the_map_and_go_back(firefox, keys, serve, model_file):
    firefox.driver.get(serve(model_file))
    firefox.actions().send_keys("G2W3").perform()
    firefox.expect("[role=option]", ["g2w3"])
    firefox.actions().send_keys(keys.DOWN, keys.ENTER).perform()
    found = [word for word, _ in wordvane.load(model_file).most_similar("g2w3", topn=16)]
    firefox.expect(".ranking a", found[:15])
    firefox.actions().send_keys(keys.TAB * 17, " " * 17).perform()
    firefox.expect(".map a:focus text", found[15:])
    firefox.actions().send_keys(keys.ENTER).perform()
    firefox.expect(".map .asked text", found[15:])
    firefox.driver.back()
    firefox.expect(".ranking a", found[:15])


def test_long_clustered_ids_are_whole_and_labelled(firefox, serve, clustered):
    firefox.driver.set_window_size(1280, 900)
    firefox.driver.get(serve([clustered, clustered]) + f"#word={clustered.words[0]}")
    firefox.until(lambda: len(firefox.texts(".map .listed text:not(.crowded)")) == 30)
    left, right = firefox.driver.find_elements("css selector", ".panel")
    assert left.rect["y"] == right.rect["y"]
    on_one_line = "element.scrollWidth <= element.clientWidth && element.scrollHeight < 30"
    assert firefox.each(".ranking a", on_one_line) == [True] * 30


def test_the_wheel_scrolls_and_with_ctrl_zooms(firefox, keys, serve, model_file):
    firefox.driver.set_window_size(1100, 780)
    firefox.driver.get(serve([model_file, model_file]) + "#word=g0w0")
    firefox.expect(".map .asked text", ["g0w0"] * 2)
    dot = firefox.find(".map .plain circle")
    firefox.until(lambda: dot.get_attribute("cx") != "0")
    start = dot.get_attribute("cx")
    on_map = require_module("selenium.webdriver.common.actions.wheel_input").ScrollOrigin.from_viewport(700, 400)
    firefox.actions().key_down(keys.CONTROL).perform()
    firefox.actions().scroll_from_origin(on_map, 0, -200).perform()
    firefox.actions().key_up(keys.CONTROL).perform()
    firefox.until(lambda: dot.get_attribute("cx") != start)
    zoomed = dot.get_attribute("cx")
    firefox.actions().scroll_from_origin(on_map, 0, 300).perform()
    firefox.until(lambda: firefox.driver.execute_script("return scrollY") > 100)
    assert dot.get_attribute("cx") == zoomed


def test_a_mistyped_analogy_and_the_training_view(firefox, serve, model_file):
    firefox.driver.get(serve(model_file) + "#view=analogy&a=g0w1&b=g1w11&c=g0w2")
    firefox.until(lambda: "g1w1" in firefox.texts(".note a"))
    firefox.driver.find_element("link text", "g1w1").click()
    model = wordvane.load(model_file)
    firefox.expect(".ranking a", [word for word, _ in model.analogy("g0w1", "g1w1", "g0w2", topn=15)])
    firefox.expect(".given text", ["g1w1", "g0w1"])
    firefox.driver.find_element("link text", "Training").click()
    firefox.until(lambda: len(firefox.texts(".loss circle")) == len(model.losses))
