"""The page, driven in headless Chromium."""

import shutil
import threading

import pytest
from support import require, require_module

import wordvane
from wordvane.explore.server import Server

pytestmark = pytest.mark.slow

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"


@pytest.fixture(scope="module")
def expect():
    checker = require_module("playwright.sync_api").expect
    checker.set_options(timeout=30_000)
    return checker


@pytest.fixture(scope="module")
def browser():
    require(shutil.which("chromium"), "chromium")
    with require_module("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[*QUIET.split(), "--disable-sync"]
        )


@pytest.fixture
def page(browser):
    """A page that fails the test on a script error, a dialog, or a request to anywhere but loopback."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
    yield page
    page.close()
    assert faults == []


def nearest(model_file, word):
    return [near for near, _ in wordvane.load(model_file).most_similar(word, topn=15)]


def test_search_by_keyboard_then_go_back_and_reload(page, expect, serve, model_file):
    page.goto(serve(model_file))
    listed, box = page.locator(".ranking a"), page.get_by_role("combobox")
    expect(box).to_be_focused()
    page.keyboard.type("G2")
    expect(page.get_by_role("option").first).to_contain_text("g2")
    word = page.get_by_role("option").nth(1).inner_text()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(listed).to_have_text(nearest(model_file, word))
    [(first, score)] = wordvane.load(model_file).most_similar(word, topn=1)
    expect(page.locator(".score").first).to_have_text(f"{score:.3f}")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".map .asked")).to_have_text(first)
    page.keyboard.press("Tab")
    expect(listed.first).to_be_focused()
    page.keyboard.press("/")
    expect(box).to_be_focused()
    expect(box).to_have_value(first)
    page.go_back()
    page.reload()
    assert page.url.endswith(f"#word={word}")
    expect(listed).to_have_text(nearest(model_file, word))


def test_the_map_zooms_moves_and_selects(page, expect, serve, model_file):
    page.goto(serve(model_file) + "#word=g0w0")
    dot = page.locator(".map a[href='#word=g1w1'] circle")
    expect(dot).not_to_have_attribute("cx", "0")  # until the map has been given its size
    start = dot.get_attribute("cx")
    for action in (lambda: page.mouse.wheel(0, -300), page.get_by_label("Zoom in").click):
        page.mouse.move(800, 400)
        action()
        expect(dot).not_to_have_attribute("cx", start)
        page.get_by_role("application").press("0")
        expect(dot).to_have_attribute("cx", start)
    page.locator(".map .asked text").hover()
    page.mouse.down()
    page.mouse.move(800, 400)
    page.mouse.up()
    expect(dot).not_to_have_attribute("cx", start)
    page.get_by_label("Fit all words").click()
    label = page.locator(".map .plain text:not(.crowded)").last
    word = label.text_content()
    label.click()
    expect(page.locator(".map .asked")).to_have_text(word)


def test_a_mistyped_analogy_is_mended_with_a_click(page, expect, serve, model_file):
    page.goto(serve(model_file))
    page.get_by_role("link", name="Analogy").click()
    for name, word in (("First", "g0w1"), ("Second", "g1w11"), ("Third", "g0w2")):
        page.get_by_label(f"{name} word").fill(word)
    page.keyboard.press("Enter")
    expect(page.locator(".note")).to_contain_text("g1w11 is not in the vocabulary")
    page.get_by_role("link", name="g1w1", exact=True).click()
    answers = wordvane.load(model_file).analogy("g0w1", "g1w1", "g0w2", topn=15)
    expect(page.locator(".ranking a")).to_have_text([word for word, _ in answers])
    expect(page.locator(".arrow")).to_have_count(2)
    assert page.url.endswith("#view=analogy&a=g0w1&b=g1w1&c=g0w2")


def test_two_models_side_by_side(page, expect, serve, model_file):
    model = wordvane.load(model_file)
    words = [word for word in model.words if word < "g2"]
    part = wordvane.Vectors(words, model[words])
    page.goto(serve({"whole": model, "part": part}) + "#word=g0w0")
    shared = set(nearest(model_file, "g0w0")) & {word for word, _ in part.most_similar("g0w0", topn=15)}
    expect(page.get_by_role("status")).to_have_text(f"{len(shared)} of 15 words are in both lists")
    left, right = (page.get_by_role("region", name=name) for name in ("whole", "part"))
    assert left.bounding_box()["y"] == right.bounding_box()["y"]
    page.get_by_role("combobox").fill("g3w0")
    page.keyboard.press("Enter")
    expect(right).to_contain_text("not in the vocabulary")
    expect(left.locator(".ranking a")).to_have_text(nearest(model_file, "g3w0"))
    page.get_by_role("link", name="Training").click()
    expect(left.locator(".loss circle")).to_have_count(len(model.losses))
    expect(left.locator("dt:text-is('window') + dd")).to_have_text(str(model.settings["window"]))
    expect(right).to_contain_text("no loss history")


def test_words_are_only_ever_text(page, expect, serve, awkward):
    tag = awkward.words[0]
    page.goto(serve({tag: awkward}))
    expect(page.get_by_role("heading", level=2)).to_have_text(tag)
    page.get_by_role("combobox").fill("<")
    page.get_by_role("option", name=tag).click()
    expect(page.locator(".map .asked")).to_have_text(tag)
    for word in ("a&b=c#d%20+", "__proto__", "x\\u{a}y"):
        page.locator(".ranking").get_by_text(word, exact=True).click()
        expect(page.locator(".ranking bdi")).to_have_text(word)
    page.get_by_role("combobox").fill(tag + "!")
    page.keyboard.press("Enter")
    expect(page.locator(".note a")).to_have_text(tag)
    expect(page.locator("main img")).to_have_count(0)


def test_dark_mode_follows_the_system_until_it_is_switched(page, expect, serve, awkward):
    page.emulate_media(color_scheme="dark")
    page.goto(serve(awkward))
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 19, 25)")
    page.get_by_role("button", name="Dark mode", pressed=True).click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")


def test_a_lost_server_is_reported(page, expect, serve, awkward):
    page.goto(serve(awkward))
    expect(page.locator(".ranking a").first).to_be_visible()
    page.route("**/api/*", lambda route: route.abort())
    page.locator(".ranking a").first.click()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")


def test_the_file_that_the_command_opens_is_private_and_leads_past_the_token(browser, expect, model_file):
    server = Server([model_file], port=0)
    (thread := threading.Thread(target=server.run)).start()
    try:
        with server.launch_page() as path, browser.new_page() as page:
            assert not path.parent.stat().st_mode & 0o077
            page.goto(path.as_uri())
            expect(page.locator("body")).to_contain_text(model_file.stem)
    finally:
        server.stop()
        thread.join()
