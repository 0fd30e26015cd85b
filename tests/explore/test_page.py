"""The page, driven in headless Chromium."""

import itertools
import shutil
import threading
from urllib.parse import urlsplit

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


def watched(page):
    """Yield a page, and fail the test on a script error, a dialog, or a request to anywhere but loopback."""
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
    yield page
    page.context.close()
    assert faults == []


@pytest.fixture
def page(browser):
    yield from watched(browser.new_context(viewport={"width": 1280, "height": 800}).new_page())


@pytest.fixture
def phone(browser):
    yield from watched(
        browser.new_context(viewport={"width": 390, "height": 700}, has_touch=True, is_mobile=True).new_page()
    )


@pytest.fixture(scope="module")
def subwords():
    lines = [["music", "and", "dance", "in", "the", "city"]] * 50
    return wordvane.train(lines, subwords=True, buckets=100, dim=8, threads=1, progress=False)


def search(page, word):
    page.get_by_role("combobox").fill(word)
    page.keyboard.press("Enter")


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

    def wheel_with_ctrl():
        page.keyboard.down("Control")
        page.mouse.wheel(0, -300)
        page.keyboard.up("Control")

    for action in (wheel_with_ctrl, page.get_by_label("Zoom in").click):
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
    expect(page.locator(".ranking")).to_have_count(0)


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


def test_slips_and_phrases_lead_to_the_word(page, expect, serve, named):
    words = "ign kin skin king network rework New_York house_NOUN horse_NOUN run_VERB"
    page.goto(serve(named(words, counts=range(1, 11))))
    for typed, meant in (("kign", "king"), ("house", "house_NOUN")):
        search(page, typed)
        expect(page.locator(".note a").first).to_have_text(meant)
        page.locator(".note a").first.click()
        expect(page.locator(".map .asked")).to_have_text(meant)
    search(page, "new york")
    expect(page.locator(".map .asked")).to_have_text("New_York")


def test_an_open_tab_follows_a_restart_with_other_models(page, expect, serve, named):
    page.goto(url := serve({"old": named("cat dog")}))
    expect(page.get_by_role("heading", level=2)).to_have_text(["old"])
    for names in (["left", "right"], ["single"]):
        serve.stop()
        url = serve(dict.fromkeys(names, named(f"cat {names[0]}")), port=urlsplit(url).port)
        search(page, "cat")
        expect(page.get_by_role("alert")).to_contain_text("Open the full address")
        page.context.new_page().goto(url)  # as the command does
        search(page, "cat")
        expect(page.get_by_role("heading", level=2)).to_have_text(names)
        expect(page.locator(".ranking a").first).to_have_text(names[0])


def test_a_cased_model_beside_a_lower_cased_one(page, expect, serve, named):
    cased = "Frau Mann Mutter Tochter Kind Dame sie ihre"
    page.goto(serve([named(cased + " Haus"), named(cased.lower() + " baum")]) + "#word=Frau")
    expect(page.get_by_role("status")).to_have_text("7 of 8 words are in both lists")
    link = page.locator(".ranking").get_by_text("mann", exact=True)
    link.hover()
    expect(page.locator(".lit")).to_have_text(["Mann", "mann"])
    link.click()
    expect(page.locator(".map .asked")).to_have_text(["Mann", "mann"])


def test_a_guess_from_subwords_has_a_notice_above_the_list(phone, expect, serve, subwords):
    phone.goto(serve(subwords) + "#word=muisc")
    notice = phone.locator(".notice")
    expect(notice).to_contain_text("muisc is not in the vocabulary")
    expect(notice).to_be_in_viewport(ratio=1)
    assert notice.bounding_box()["y"] < phone.locator(".ranking").bounding_box()["y"]
    notice.get_by_role("link", name="music").tap()
    expect(phone.locator(".map .asked")).to_have_text("music")
    expect(notice).to_be_hidden()


@pytest.mark.parametrize("screen", ["page", "phone"])
def test_long_clustered_ids_are_whole_and_labelled(request, screen, expect, serve, clustered):
    page = request.getfixturevalue(screen)
    page.goto(serve([clustered, clustered]) + f"#word={clustered.words[0]}")
    expect(page.locator(".map .listed text:visible")).to_have_count(30)
    on_one_line = "(links) => links.map((a) => a.scrollWidth <= a.clientWidth && a.scrollHeight < 30)"
    assert page.locator(".ranking a").evaluate_all(on_one_line) == [True] * 30
    labels = page.locator(".map text:visible")
    assert {len(text) for text in labels.all_text_contents()} == {13}
    boxes = labels.evaluate_all("(labels) => labels.map((label) => label.getBoundingClientRect().toJSON())")
    for a, b in itertools.combinations(boxes, 2):
        assert min(a["right"], b["right"]) <= max(a["left"], b["left"]) or abs(a["y"] - b["y"]) > 14


def test_the_wheel_scrolls_past_the_map(page, expect, serve, model_file):
    page.set_viewport_size({"width": 1100, "height": 700})
    page.goto(serve([model_file, model_file]) + "#word=g0w0")
    second = page.locator(".ranking").last
    expect(second).not_to_be_in_viewport()
    page.get_by_role("application").first.hover()
    page.mouse.wheel(0, 600)
    expect(second).to_be_in_viewport()


def test_one_finger_scrolls_and_two_zoom(phone, expect, serve, model_file):
    phone.goto(serve([model_file, model_file]) + "#word=g0w0")
    canvas, browser = phone.get_by_role("application").first, phone.context.new_cdp_session(phone)
    canvas.evaluate("(canvas) => canvas.scrollIntoView()")
    dot = canvas.locator(".plain circle").first
    expect(dot).not_to_have_attribute("cx", "0")
    expect(phone.locator(".hint.touch").first).to_be_visible()

    def touch(steps):
        for kind, fingers in [("touchStart", steps[0]), *(("touchMove", step) for step in steps), ("touchEnd", [])]:
            points = [{"x": x, "y": y} for x, y in fingers]
            browser.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    start, scrolled = dot.get_attribute("cy"), phone.evaluate("scrollY")
    touch([[(150, 250 - step), (250, 300 + step / 4)] for step in range(0, 150, 10)])
    expect(dot).not_to_have_attribute("cy", start)
    assert phone.evaluate("scrollY") == scrolled
    zoomed = dot.get_attribute("cy")
    touch([[(200, y)] for y in range(420, 20, -20)])
    expect(phone.locator(".ranking").last).to_be_in_viewport(ratio=0.5)
    assert dot.get_attribute("cy") == zoomed


def test_a_double_click_is_one_move(page, expect, serve, model_file):
    page.goto(serve(model_file) + "#word=g0w0")
    word = nearest(model_file, "g0w0")[0]
    page.locator(".ranking a").first.hover()
    for clicks in (1, 2):  # the answer arrives between the two
        page.mouse.down(click_count=clicks)
        page.mouse.up(click_count=clicks)
        expect(page.locator(".ranking a")).to_have_text(nearest(model_file, word))
    assert page.evaluate("location.hash") == f"#word={word}"


def test_going_back_closes_the_completions(page, expect, serve, model_file):
    page.goto(serve(model_file) + "#word=g0w0")
    search(page, "g1w1")
    page.get_by_role("combobox").fill("g2")
    expect(page.get_by_role("listbox")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("combobox")).to_have_value("g0w0")
    expect(page.get_by_role("listbox")).to_be_hidden()


def test_a_slow_reply_shows_that_it_is_loading(page, expect, serve, model_file):
    page.goto(serve(model_file) + "#word=g0w0")
    expect(page.locator(".map .asked")).to_have_text("g0w0")
    held = []
    page.route("**/api/view*", lambda route: held.append(route))
    search(page, "g1w1")
    expect(page.get_by_text("Loading…")).to_be_visible()
    expect(page.locator("#panels[aria-busy=true]")).to_have_css("opacity", "0.3")
    held[0].continue_()
    expect(page.locator(".map .asked")).to_have_text("g1w1")
    expect(page.get_by_text("Loading…")).to_be_hidden()
    expect(page.locator("#panels")).to_have_css("opacity", "1")


def test_each_arrow_has_its_own_style_and_that_of_its_words(page, expect, serve, named):
    page.goto(serve(named("man king woman queen")) + "#view=analogy&a=man&b=king&c=woman")
    expect(page.locator(".caption")).to_contain_text("Dashed: man → king. Solid: woman → queen.")
    styles = page.locator(".arrow").evaluate_all(
        "(all) => all.map(getComputedStyle).map((s) => [s.stroke, s.strokeDasharray])"
    )
    assert all(first != second for first, second in zip(*styles, strict=True))
    for (colour, _), pair in zip(styles, (("man", "king"), ("woman", "queen")), strict=True):
        for word in pair:
            expect(page.locator(".map text").get_by_text(word, exact=True)).to_have_css("fill", colour)


def test_the_keyboard_reaches_words_that_are_only_on_the_map(page, expect, serve, clustered):
    page.goto(serve(clustered) + f"#word={clustered.words[0]}")
    found = [str(word) for word, _ in clustered.most_similar(clustered.words[0], topn=120)]
    page.locator(".ranking a").last.focus()
    for key in ["Tab", *"++++++", *["Space"] * 17]:
        page.keyboard.press(key)
    expect(page.locator(".hint.keys")).to_be_visible()
    label = page.locator(".map a:focus text")
    expect(label).to_have_text(found[15])
    for key in ["Shift+Space"] * 17:
        page.keyboard.press(key)
    expect(label).to_have_text(found[-1])
    expect(label).to_be_in_viewport()
    page.keyboard.press("Enter")
    expect(page.locator(".map .asked")).to_have_text(found[-1])
    expect(page.get_by_role("application")).to_be_focused()


def test_only_counted_words_are_called_commonest(page, expect, serve, awkward, model_file):
    page.goto(serve([awkward, model_file]))
    expect(page.locator(".ranking h3 span")).to_have_text(["First words", "Commonest words"])
    expect(page.locator(".caption")).to_contain_text(["8 first words", "40 commonest words"])
    page.get_by_role("link", name="Training").click()
    for setting in ("keep case", "phrases"):
        expect(page.locator(f"dt:text-is('{setting}') + dd")).to_have_text("no")


def test_items_are_found_and_shown_by_their_titles(page, expect, serve, named):
    page.goto(serve(named("17 52 99"), labels={17: "Matrix, The", 52: "<img src=x>"}))
    page.get_by_role("combobox").fill("the matrix")
    page.get_by_role("option", name="Matrix, The 17").locator("small").click()
    expect(page.locator(".ranking bdi")).to_have_text("Matrix, The 17")
    assert sorted(page.locator(".ranking a").all_text_contents()) == ["99", "<img src=x> 52"]
    assert sorted(page.locator(".map text").all_text_contents()) == ["99", "<img src=x>", "Matrix, The"]


def test_an_input_method_keeps_its_keys_until_the_word_is_composed(page, expect, serve, named):
    page.goto(serve(named("東京 東北 とうふ とうもろこし")))
    box, browser = page.get_by_role("combobox"), page.context.new_cdp_session(page)
    expect(box).to_be_focused()

    def compose(text):
        browser.send("Input.imeSetComposition", {"text": text, "selectionStart": len(text), "selectionEnd": len(text)})

    def press_for_input_method(key):
        for kind in ("rawKeyDown", "keyUp"):
            browser.send("Input.dispatchKeyEvent", {"type": kind, "key": key, "windowsVirtualKeyCode": 229})

    compose("とう")
    expect(page.get_by_role("option")).to_have_text(["とうふ", "とうもろこし"])
    for key in ("ArrowDown", "Enter"):
        press_for_input_method(key)
    assert (box.input_value(), page.evaluate("location.hash")) == ("とう", "")
    browser.send("Input.insertText", {"text": "東"})
    expect(page.get_by_role("option")).to_have_text(["東京", "東北"])
    page.keyboard.press("ArrowDown")
    press_for_input_method("Enter")  # Safari sends it after the composition has ended
    assert box.input_value() == "東"
    page.keyboard.press("Enter")
    expect(page.locator(".map .asked")).to_have_text("東京")
    box.select_text()
    compose("とう")
    page.get_by_role("option", name="とうふ").click()  # a phone's keyboard is still composing then
    expect(page.locator(".map .asked")).to_have_text("とうふ")
    expect(box).to_have_value("とうふ")
    expect(page.get_by_role("listbox")).to_be_hidden()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_no_fault_of_accessibility(page, expect, serve, model_file, subwords, scheme):
    axe = require_module("axe_playwright_python.sync_playwright").Axe()

    def check(selector):
        expect(page.locator(selector).first).to_be_visible()
        expect(page.locator("#panels")).to_have_css("opacity", "1")
        results = axe.run(page)
        assert results.violations_count == 0, results.generate_report()

    page.emulate_media(color_scheme=scheme)
    page.goto(serve([model_file, subwords], labels={"g0w1": "A title"}))
    check(".ranking")
    search(page, "muisc")
    check(".notice a")
    page.get_by_role("combobox").fill("g0w1")
    expect(page.get_by_role("option")).to_have_count(1)
    page.keyboard.press("ArrowDown")
    check("[aria-selected=true]")
    for address, selector in (("#view=analogy&a=g0w1&b=g1w1&c=g0w2", ".arrow"), ("#view=training", ".loss")):
        page.evaluate("(address) => (location.hash = address)", address)
        check(selector)
