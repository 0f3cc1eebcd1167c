import csv
import shutil
import subprocess
from dataclasses import replace

import pytest
from helpers import careful_reader, oracle, require, scripted
from playwright.sync_api import sync_playwright

import cctom_dspy as cc

NASTY = "=1+1 <img src=x onerror=alert(1)> \\input{x} $a_b$ 50% | [a](b) \x1b[31m 雪"


@pytest.fixture
def folder(twins, tmp_path):
    items = [replace(item, context=f"{item.context} </script>{NASTY}") if item is twins[0] else item for item in twins]
    lm, out = scripted(oracle(items), cache=True), tmp_path / "runs"
    cc.evaluate("direct", items, model=scripted(), out=out)
    cc.evaluate("cot", items, model=lm, out=out, name=NASTY)
    cc.evaluate("enforced", items, model=scripted(careful_reader), out=out)
    return out


def test_the_page_in_chromium(folder, tmp_path):
    chromium = require("Chromium", shutil.which("chromium"))
    path = cc.write_report(folder, out=tmp_path / "report.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 390, "height": 800})
        problems = []
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url))
        page.goto(path.as_uri())
        assert "beyond noise" in page.inner_text("h1")
        assert page.inner_text("#count").startswith("72 of 72")
        page.locator("summary").first.click()
        assert "<img src=x" in page.locator(".story").first.inner_text()
        page.select_option("#task", label="forward-belief")
        assert page.inner_text("#count").startswith("24 of")
        page.select_option("#right", "1")
        for show in ("wrong", "disagree"):
            page.select_option("#show", show)
            assert page.inner_text("#count").startswith("12 of")
        page.select_option("#right", "2")
        page.select_option("#show", "all")
        page.select_option("#condition", label="false-belief")
        page.locator("summary").first.click()
        assert "A cleaner empties" in page.locator(".missed").first.inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert problems == []


def test_latex_compiles(folder, tmp_path):
    pdflatex = require("LaTeX", shutil.which("pdflatex"))
    cc.write_report(folder, out=tmp_path / "report.tex")
    done = subprocess.run(
        [pdflatex, "-halt-on-error", "-interaction=nonstopmode", "report.tex"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, done.stdout[-800:]


def test_text_stays_text_in_markdown_csv_and_the_terminal(folder, tmp_path, cli):
    markdown = cc.write_report(folder, out=tmp_path / "report.md").read_text().split("## To repeat")[0]
    assert not any(text in markdown for text in ("<img", "[a](b)", "50% |", "\x1b"))
    assert "CCoToM, GPT-4 (quoted)" in markdown
    with cc.write_report(folder, out=tmp_path / "report.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    assert {row["value"] for row in rows if row["run"] == "direct" and row["metric"] == "joint"} == {"0.0"}
    assert "\x1b" not in cli("show", folder)[1] + cli("compare", folder)[1]


def test_ablations_sweeps_and_compiled_programs(twins, tmp_path):
    data, out = twins.select(tasks=["forward-belief"]), tmp_path / "runs"
    lm = scripted(oracle(data, lambda prompt: "has and has not" in prompt or "Percept (" not in prompt), cache=True)
    for program in ("ccotom", cc.compile_program("ccotom", data.train, data.dev, model=lm)):
        cc.evaluate(program, data.test, model=lm, out=out)
    cc.ablate(data.dev, model=lm, out=out / "ablation", analyses=["dimensions"])
    cc.sweep(data.dev, model=lm, out=out / "sweep", trials=8)
    page = cc.write_report(out, out=tmp_path / "r.html", plots="pdf").read_text()
    assert all(
        text in page for text in ("Zero-shot against compiled", "Table 3", "Sweep trials", "Tokens, cost and time")
    )
    assert {path.stem for path in tmp_path.glob("*.pdf")} == {
        "r-scores",
        "r-ablation-1",
        "r-sweep-1-history",
        "r-sweep-1-tokens",
        "r-sweep-1-importances",
    }
    for source, finding in (
        ("ablation", "ablation effect"),
        ("sweep", "zero-shot-baseline"),
        ("ccotom", "has joint accuracy"),
    ):
        assert finding in cc.write_report(out / source, out=tmp_path / "r.md").read_text().splitlines()[2]
