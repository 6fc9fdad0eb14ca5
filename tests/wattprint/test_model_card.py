"""Writing `co2_eq_emissions` into a model card, as the Hub's own library reads it back."""

import stat
from dataclasses import replace

import pytest
from huggingface_hub import ModelCard

import wattprint
from tests.support.commands import cli
from tests.support.grid_server import KWH
from tests.support.logged import result, write_log
from wattprint_carbon.calculator import CarbonCalculator
from wattprint_carbon.options import CarbonOptions
from wattprint_core.formats.tracked_result import DistributedJob
from wattprint_core.notice import Notice

RUN = CarbonCalculator(CarbonOptions(intensity=250)).apply(result("job", 2 * KWH, 0, 3600))
BODY = "\n# Modèle\n\n---\nco2_eq_emissions: in the text\u2028\x0c\n---\nno line end"


@pytest.fixture
def card(tmp_path):
    return tmp_path / "README.md"


@pytest.fixture
def block(tmp_path):
    log = write_log(tmp_path / "log.jsonl", RUN)
    return cli("estimate", "report", log, "--format", "model-card").out


def written(card, text, run=RUN):
    card.write_bytes(text.encode())
    assert wattprint.write_model_card(run, card) == card
    return card.read_bytes().decode()


def emissions(card):
    return ModelCard.load(card).data["co2_eq_emissions"]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_the_reports_block_is_added_and_every_other_byte_stays(card, block, mark, ending):
    head = mark + "---\n# mine\ntags:\n- 'b'   # second\n- a\nlicense:   mit\n\n"
    before, after = (f"{head}{added}---\n{BODY}".replace("\n", ending) for added in ("", block))
    assert written(card, before) == after
    assert written(card, after) == after


@pytest.mark.parametrize("text", ["", BODY, "\ufeff# Title\r\n", "----\ntext\n"])
def test_a_card_without_metadata_gets_some(card, block, text):
    mark, rest = ("\ufeff", text[1:]) if text.startswith("\ufeff") else ("", text)
    added = f"---\n{block}---\n".replace("\n", "\r\n" if "\r\n" in text else "\n")
    assert written(card, text) == mark + added + rest


@pytest.mark.parametrize(
    "older",
    [
        "co2_eq_emissions: 12.5\n",
        '"co2_eq_emissions" :\n    emissions: 1\n    # old\n    source: |\n      a: b\n      c\n',
        "co2_eq_emissions: {\n  emissions: 1,\n  source: x\n}\n",
        "co2_eq_emissions:\n- emissions: 1\n",
        "co2_eq_emissions: 1\nco2_eq_emissions: 2\n",
    ],
)
def test_an_older_block_is_replaced_in_its_place(card, block, older):
    text = "---\nnested:\n  co2_eq_emissions: 7\n{}\n# about the licence\nlicense: mit\n---\n"
    assert written(card, text.format(older)) == text.format(block)
    data = ModelCard.load(card).data
    assert (data["co2_eq_emissions"]["emissions"], data["license"]) == (500, "mit")


@pytest.mark.parametrize(
    "older",
    [
        "\n  training_type: fine-tuning  # by hand\n  emissions: 1",
        " {emissions: 1, training_type: 'fine-tuning'}",
    ],
)
def test_the_authors_training_type_stays(card, older):
    once = written(card, f"---\nco2_eq_emissions:{older}\n---\n")
    assert (emissions(card)["training_type"], emissions(card)["emissions"]) == ("fine-tuning", 500)
    assert written(card, once) == once


@pytest.mark.parametrize(
    "text", ["---\n---\n", "\n\n---\n  license: mit\n--- \n", "---\n# only\n---", "# Title\n"]
)
def test_the_hubs_library_reads_grams(card, text):
    written(card, text)
    assert emissions(card)["emissions"] == 500
    assert emissions(card)["source"].startswith("wattprint.")


def test_the_caveats_stay_with_the_figure(card):
    run = replace(RUN, status="failed", job=DistributedJob("job", 0, 4))
    written(card, "", run.with_notices(Notice("gpu_left_out", "No driver.")))
    for words in ("A GPU was present", "Some ranks", "1 failed"):
        assert words in emissions(card)["source"]


def test_a_folder_stands_for_its_card_which_keeps_its_link_and_mode(card, tmp_path):
    (target := tmp_path / "real.md").write_text("text")
    target.chmod(0o600)
    card.symlink_to(target)
    with wattprint.track(region="SE"), wattprint.track(region="SE") as inner:
        sum(range(10**6))
    assert wattprint.write_model_card(inner.result, str(tmp_path)) == card
    assert emissions(card)["emissions"] == pytest.approx(inner.result.co2e_g, rel=0.01)
    assert (card.is_symlink(), stat.S_IMODE(target.stat().st_mode)) == (True, 0o600)


def test_a_described_job_can_be_written(card):
    job = wattprint.estimate_job(instance="p4d.24xlarge", duration="36h", region="us-east-1")
    written(card, "", job)
    assert emissions(card)["emissions"] == pytest.approx(job.co2e_g, rel=0.01)


@pytest.mark.parametrize(
    ("content", "run", "words"),
    [
        (b"---\nlicense: mit\n# Title\n", RUN, "from line 1 has no end"),
        (b"--- \nlicense: mit\n---\n", RUN, "Remove any spaces"),
        (b"---\nSome prose\n\n---\n", RUN, "starts with 'Some prose'"),
        (b"---\n{license: mit}\n---\n", RUN, "`key: value` lines"),
        ("# Modèle".encode("latin-1"), RUN, "not UTF-8"),
        (b"text", None, "not NoneType"),
        (b"text", replace(RUN, co2e_g=None), "no carbon figure"),
    ],
)
def test_a_refusal_leaves_the_card_as_it_was(card, content, run, words):
    card.write_bytes(content)
    with pytest.raises(wattprint.WattprintError, match=words):
        wattprint.write_model_card(run, card)
    assert card.read_bytes() == content


def test_a_missing_card_is_not_made(card):
    with pytest.raises(wattprint.WattprintError, match="Create the model card first"):
        wattprint.write_model_card(RUN, card.parent)
    assert not card.exists()


def test_the_hubs_own_empty_card_is_filled(card):
    ModelCard("# My model").save(card)
    wattprint.write_model_card(RUN, card)
    assert emissions(card)["emissions"] > 0


@pytest.mark.parametrize(
    "metadata", ["license: mit\n...\n", "co2_eq_emissions: &c\n  emissions: 1\ncopy: *c\n"]
)
def test_metadata_that_the_block_would_break_is_refused(card, metadata):
    with pytest.raises(wattprint.WattprintError, match="cannot be changed safely"):
        written(card, f"---\n{metadata}---\n")
