"""The real command, as other people's tools see it."""

import os
import signal
import subprocess
import sys
import time
from importlib.resources import files

import pytest
import tomli_w
from prometheus_client.parser import text_string_to_metric_families

from tests.support import needs
from tests.support.commands import cli, executable
from tests.support.meter import simulated_meter
from tests.support.nvml import Board, stand_in
from tests.support.service import TOKEN, as_command
from wattprint_core.machine import Machine
from wattprint_models.profiles.profile import Domain, Profile, profile_data
from wattprint_models.profiles.registry import install_profile
from wattprint_models.profiles.thesis import ThesisModel

pytestmark = pytest.mark.heavy


def measured_j(text):
    (family,) = (f for f in text_string_to_metric_families(text) if f.name.endswith("gy_joules"))
    return sum(each.value for each in family.samples if each.labels["basis"] == "measured")


def test_schemathesis_finds_no_fault(tmp_path, monkeypatch):
    needs.library("schemathesis")
    monkeypatch.setenv("WATTPRINT_TOKEN", TOKEN)
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,"
    checks += "response_schema_conformance,ignored_auth"
    # With a profile of the server's own, more of the made-up jobs get past that field.
    with as_command("--profile", "obelix96") as client:
        command = [executable("schemathesis"), "run", f"{client.url}/openapi.json", "--seed=1"]
        command += ["-H", f"Authorization: Bearer {TOKEN}", "--checks", checks, "-n", "40"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
    assert "Traceback" not in client.log


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_promtool_accepts_the_metrics_of_a_meter_that_wraps(tmp_path, monkeypatch):
    promtool = needs.program("promtool")
    with simulated_meter(tmp_path / "sys", idle_w=100, core_w=0, range_j=250) as meter:
        monkeypatch.setenv("WATTPRINT_SYSFS", str(meter.root))
        with as_command("--region", "eu-west-1", "--embodied", "server") as client:
            first, started_s = client.get("/metrics").text, time.monotonic()
            time.sleep(6)
            second, wall_s = client.get("/metrics").text, time.monotonic() - started_s
    subprocess.run([promtool, "check", "metrics"], input=second, text=True, check=True)
    assert measured_j(second) - measured_j(first) == pytest.approx(100 * wall_s, abs=200)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_a_gpu_that_others_use_is_counted_beside_the_host(tmp_path, monkeypatch):
    needs.library("pynvml")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    with as_command(env=os.environ | stand_in(tmp_path, [Board(pid=1)])) as client:
        text = client.get("/metrics").text
    assert measured_j(text) > 50
    assert 'domain="gpu"' in text
    assert 'domain="system"' not in text


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
def test_the_token_is_never_printed_and_ctrl_c_is_quiet(tmp_path):
    (tmp_path / "token").write_text(f"{TOKEN}\r\n", encoding="utf-8-sig")
    with as_command("--token-file", tmp_path / "token") as client:
        assert client.get(f"/metrics?token={TOKEN}").status_code == 401
        assert client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).ok
        client.process.send_signal(signal.SIGINT)
        assert client.process.wait(60) == 0
    assert "this machine: " in client.log
    assert TOKEN not in client.log
    assert "Traceback" not in client.log


def test_systemd_accepts_the_unit(tmp_path):
    text = (files("wattprint.service") / "wattprint.service").read_text()
    unit = tmp_path / "wattprint.service"
    unit.write_text(text.replace("/opt/wattprint/bin/estimate", executable("estimate")))
    command = [needs.program("systemd-analyze"), "verify", unit]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "wattprint" not in done.stdout + done.stderr


def test_both_pages_work_in_a_browser_with_nothing_from_outside(tmp_path, monkeypatch):
    needs.library("playwright")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    monkeypatch.setenv("WATTPRINT_TOKEN", TOKEN)
    old = Profile(
        "old", Machine("old"), {"package": Domain({"thesis": ThesisModel(1, 0, 1e-9, 0)})}
    )
    (tmp_path / "old.toml").write_text(tomli_w.dumps(profile_data(old)))
    install_profile(tmp_path / "old.toml")
    line = "--profile i7-8565U --ins 420G --cyc 3.9e11 --region DE"
    headline = cli("estimate", *line.split()).out.splitlines()[0]
    with as_command() as client, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=needs.program("chromium"))
        page, asked, faults = browser.new_page(), [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.goto(client.url)
        for token, shown in (("wrong", "That token is wrong"), (TOKEN, "Accuracy of")):
            page.get_by_label("token").fill(token)
            page.keyboard.press("Enter")
            expect(page.get_by_text(shown)).to_be_visible()
        timed = page.get_by_role("row").filter(has=page.get_by_text("time", exact=True))
        expect(timed.first).not_to_contain_text("(rough)")
        page.get_by_label("Profile").select_option("old")
        expect(page.get_by_text("measures no error")).to_be_visible()
        expect(page.locator("#counts label")).to_have_text(["Instructions", "Cycles"])
        page.get_by_label("Profile").select_option("i7-8565U")
        expect(page.locator("#accuracy")).to_contain_text("(rough)")
        for label, text in (("Instructions", "420G"), ("Cycles", "3.9e11"), ("Region", "<i>DE")):
            page.get_by_label(label).fill(text)
        page.get_by_role("button", name="Estimate").click()
        expect(page.get_by_role("status")).to_contain_text("'<i>DE'")
        expect(page.get_by_label("Region")).to_have_attribute("aria-invalid", "true")
        page.get_by_label("Region").fill("DE")
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_contain_text(headline)
        page.screenshot(path=tmp_path / "page.png", full_page=True)

        page.get_by_role("link", name="API").click()
        page.get_by_role("button", name="Authorize").click()
        page.locator(".modal-ux input").fill(TOKEN)
        page.locator(".modal-ux .authorize").click()
        page.locator(".modal-ux .btn-done").click()
        page.get_by_text("or of a batch").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text('"basis": "calibrated"')
        page.screenshot(path=tmp_path / "docs.png")
        browser.close()
    assert faults == []
    assert all(url.startswith((client.url, "data:", "blob:")) for url in asked)
