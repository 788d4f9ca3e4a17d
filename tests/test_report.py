"""The report, in a real browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

import idiotlight
from c_programs import need
from idiotlight.review.rule_pictures import strategies_picture
from problems import EXAMPLES, example, lone

pytestmark = pytest.mark.slow

NASTY = '</script>*/ "°C" ??/ $x^$ <b>'


@pytest.fixture(scope="module")
def browser():
    need("chromium")
    quiet = [
        "--disable-gpu",
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


def opened(browser, spec, folder, figures=2, passes=True):
    path = folder / "report.html"
    assert idiotlight.report(spec, path).passed == passes and path.stat().st_size < 2_000_000
    page, trouble = browser.new_page(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
    page.goto(path.as_uri())
    assert trouble == [] and page.locator("figure svg").count() >= figures
    assert "gauge" in page.inner_text("#answer")
    return page


@pytest.mark.parametrize("name", ["triage", "motor"])
def test_examples_load_offline(browser, name, tmp_path):
    assert "The lamp lights" in opened(browser, EXAMPLES / f"{name}.toml", tmp_path).inner_text(
        "dl"
    )


def test_a_report_from_labelled_logs_withholds_the_model(browser, shared_data, tmp_path):
    page = opened(browser, shared_data.parent / "specs" / "pump.toml", tmp_path)
    assert "withheld" in page.inner_text("dl")


def test_sliders_show_what_the_c_answers_and_text_stays_text(browser, tmp_path):
    spec = lone(unit=NASTY) | {"target": "rv32"}
    page = opened(browser, spec, tmp_path)
    firmware = idiotlight.load(spec)
    for code in (0, 2400, 3000, 3037, 4095):
        page.locator("input").fill(str(code))
        reading = firmware.step(code * 165 / 4095 - 40)
        assert page.inner_text("#answer").split() == [
            reading.level.name,
            "reason",
            reading.reason.name,
            "gauge",
            str(reading.gauge),
        ]
        assert page.get_attribute("#lamp", "class") == reading.level.name
    assert all(
        NASTY in page.locator(where).first.text_content() for where in ("label", "dl", "figure svg")
    )
    assert page.locator("b").count() == 0


def test_with_a_filter_the_sliders_show_the_light_and_the_page_fits_a_phone(browser, tmp_path):
    page, firmware = (
        opened(browser, EXAMPLES / "bearing.toml", tmp_path),
        idiotlight.load(EXAMPLES / "bearing.toml"),
    )
    for code in (819, 900, 940, 1290):
        page.locator("input").fill(str(code))
        firmware.reset()
        lit = firmware.run([code * 20 / 4095] * 10_000).level == idiotlight.Level.ALARM
        said = f"lit after {(1 + lit.argmax()) / 10:g} s" if lit.any() else "dark"
        assert said in page.inner_text("#answer") and lit.any() == (code > 925)
        assert (page.get_attribute("#lamp", "class") == "ALARM") == lit.any()
    page.goto("about:blank")
    page.go_back()
    assert f"(code {page.locator('input').input_value()})" in page.inner_text("label")
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    pixels = """[...document.querySelectorAll('figure text')].map((text) => {
        const { a, b } = text.getScreenCTM();
        return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
    })"""
    assert min(page.evaluate(pixels)) > 7.5


def test_a_rule_sets_report_names_the_rule_and_a_failed_scenario(browser, tmp_path):
    failing = {"name": "too soon", "shape": "step", "to": 12, "expect": "alarm within 1 h"}
    page = opened(browser, example("fridge") | {"scenario": [failing]}, tmp_path, passes=False)
    assert page.inner_text(".stop") == 'Do not ship: the scenario "too soon" failed.'
    page.locator("input").fill(str(2048 + 12 * 16))
    said = page.inner_text("#answer").splitlines()
    assert (said[0], said[-2:]) == ("lit after 10 h", ["rule warm", "rule door"])
    page.locator("input").fill(str(2048 + 85 * 16))
    assert page.inner_text("#answer").startswith("flashes after 10 min")


def test_a_residuals_slider_moves_what_its_rule_watches_from_a_healthy_start(browser, tmp_path):
    page = opened(browser, EXAMPLES / "drive.toml", tmp_path, figures=4)
    assert page.inner_text("#answer").startswith("dark")
    page.locator("input").first.fill("30")
    assert "excess: +3 °C" in page.locator("label").first.inner_text()
    assert page.inner_text("#answer").startswith("lit after 10 s")
    assert "3 °C higher than expected" in page.inner_text("#signed")


def test_strategies_with_long_names_that_start_alike_each_get_a_bar():
    spec = example("screening")
    for sensor, end in zip(spec["sensor"], ("inlet", "outlet"), strict=True):
        sensor["name"] = f"coolant_temperature_at_the_pump_{end}"
    results = idiotlight.compare(
        spec | {"decision": {k: v for k, v in spec["decision"].items() if k != "use"}}
    )
    (picture,) = strategies_picture(results)
    assert len({bar.get_y() for bar in picture.figure.axes[0].patches}) == len(results) + 1
