"""The report, in a real browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

import idiotlight
from c_programs import need
from problems import EXAMPLES, lone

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


def opened(browser, spec, folder):
    path = folder / "report.html"
    assert idiotlight.report(spec, path).passed and path.stat().st_size < 2_000_000
    page, trouble = browser.new_page(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
    page.goto(path.as_uri())
    assert trouble == [] and page.locator("figure svg").count() >= 2
    assert "gauge" in page.inner_text("#answer")
    return page


@pytest.mark.parametrize("name", ["triage", "motor"])
def test_examples_load_offline(browser, name, tmp_path):
    assert "The light comes on" in opened(browser, EXAMPLES / f"{name}.toml", tmp_path).inner_text(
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
