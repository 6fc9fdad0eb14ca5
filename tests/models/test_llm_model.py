"""The cost of a language model's job: its physics, its basis and its memory."""

import itertools
from dataclasses import replace

import pytest

from tests.support import needs
from tests.support.llms import LLAMA_8B, LLAMA_70B, MIXTRAL
from wattprint_models.catalogue.gpus import gpu_names, listed_gpu
from wattprint_models.llm import memory
from wattprint_models.llm.arrivals import load_at
from wattprint_models.llm.config.reader import describe
from wattprint_models.llm.config.typical import typical_model
from wattprint_models.llm.data_sheet import DataSheet
from wattprint_models.llm.device import LlmProfiles
from wattprint_models.llm.job import LlmJob
from wattprint_models.llm.predict import Speed, predict
from wattprint_models.llm.work import TERMS, model_name, term_seconds

SMALL, LARGE, EXPERTS = (describe(c, "m").architecture for c in (LLAMA_8B, LLAMA_70B, MIXTRAL))
SERVING = LlmJob(SMALL, "bfloat16", "vllm", 1, 16, 500, 200, 100)
GENERATING = replace(SERVING, task="transformers", input_tokens=50)
TRAINING = LlmJob(SMALL, "bfloat16", "lora", 8, 32, 2048, 0, 1000)
SHEET = DataSheet(tdp_w=500, awake_w=50, bandwidth_gb_s=1000, tflops=100, link_gb_s=100)


def predicted(job, gpu="H100", guessed=False, **speed):
    return predict(job, LlmProfiles.read().device(listed_gpu(gpu)), Speed(**speed), guessed)


def boards(job, gpu="H100", **options):
    return predicted(job, gpu, **options).domains["gpu"]


def width(part):
    return part.high_j / part.low_j


@pytest.mark.parametrize("job", [SERVING, GENERATING, TRAINING])
def test_the_table_of_terms_lists_those_that_are_computed(job):
    assert list(term_seconds(job, SHEET)) == list(TERMS[model_name(job)])


def test_the_terms_of_serving_are_those_of_a_calculation_on_paper():
    seconds, multiplied = term_seconds(SERVING, SHEET), 8_030_261_248 - 128256 * 4096
    assert seconds["weights"] == pytest.approx(2 * multiplied / 16 / 1e12)
    assert seconds["cache"] == pytest.approx(600 * 32 * 2 * 8 * 128 * 2 / 1e12)
    assert seconds["flops"] == pytest.approx(2 * multiplied * 700 / 200 / 1e14, rel=0.02)
    assert seconds["traffic"] == 0


def test_a_step_reads_only_the_experts_that_are_hit():
    def step_gb(batch):
        job = replace(SERVING, model=EXPERTS, batch=batch)
        return term_seconds(job, SHEET)["weights"] * batch * 1000

    assert step_gb(1) == pytest.approx(2 * 12.75, rel=0.01)
    assert step_gb(1000) == pytest.approx(2 * 46.57, rel=0.01)


def test_a_sliding_window_bounds_the_cache():
    model = replace(SMALL, attention_layers=0, window_layers=32, window_tokens=1000)
    jobs = (replace(SERVING, model=model, input_tokens=n) for n in (900, 50_000))
    assert len({term_seconds(job, SHEET)["cache"] for job in jobs}) == 1


@pytest.mark.parametrize("job", [SERVING, GENERATING, TRAINING, replace(TRAINING, task="full")])
def test_every_gpu_draws_between_idle_and_its_rating(job):
    profiles = LlmProfiles.read()
    for gpu, batch in itertools.product(map(listed_gpu, gpu_names()), (8, 256)):
        found = predict(replace(job, batch=batch), profiles.device(gpu), Speed())
        part = found.domains["gpu"]
        assert 0.1 < part.energy_j / found.wall_s / job.gpus / gpu.tdp_w <= 1 + 1e-9, gpu.name
        assert sum(part.parts_j.values()) == pytest.approx(part.energy_j)


@pytest.mark.parametrize("gpu", ["H100", "B200", "A100-PCIe-80GB", "A100-SXM4-80GB", "L40S", "L4"])
@pytest.mark.parametrize("job", [SERVING, GENERATING, TRAINING])
def test_energy_moves_the_right_way_and_has_no_step_where_the_measurements_end(job, gpu):
    lengths = ["input_tokens"] + ([] if job.is_training else ["output_tokens"])
    for name in ("batch", *lengths):
        sizes = [8 * 1.2**n for n in range(48)]
        joules = [boards(replace(job, **{name: size}), gpu).energy_j for size in sizes]
        for before, after in itertools.pairwise(joules):
            low, high = (1 / 1.21, 1.001) if name == "batch" else (0.999, 1.2**2 + 0.01)
            assert low < after / before < high, name


def test_plain_generate_costs_more_than_vllm_and_far_more_on_long_replies():
    def ratio(tokens):
        job = replace(SERVING, batch=8, input_tokens=50, output_tokens=tokens)
        plain = boards(replace(job, task="transformers"), "A100-PCIe-80GB")
        return plain.energy_j / boards(job, "A100-PCIe-80GB").energy_j

    assert 1 < ratio(100) < 1.5
    assert ratio(4000) > 3


def test_generate_goes_through_its_gpus_in_turn():
    one, two = (predicted(replace(GENERATING, gpus=n), "L4") for n in (1, 2))
    assert two.wall_s == pytest.approx(one.wall_s)
    assert 1.1 < two.domains["gpu"].energy_j / one.domains["gpu"].energy_j < 1.6


@pytest.mark.parametrize(
    ("job", "gpu", "changes", "reason"),
    [
        (SERVING, "H100", {"gpus": 16}, "more than 8 GPUs"),
        (SERVING, "H100", {"precision": "int4"}, "int4 weights"),
        (SERVING, "H100", {"input_tokens": 50_000}, "prompts of over"),
        (GENERATING, "A100-PCIe-80GB", {"output_tokens": 4000}, "replies of over"),
        (TRAINING, "A100-SXM4-80GB", {"model": EXPERTS}, "a mixture of experts"),
        (TRAINING, "A100-SXM4-80GB", {"gpus": 64, "batch": 256}, "more than 16 GPUs"),
        (TRAINING, "A100-SXM4-80GB", {"task": "full", "sequences": 1e9}, "pre-training"),
        (replace(TRAINING, gpus=2), "L40S", {"task": "full"}, "full training"),
    ],
)
def test_what_was_not_measured_is_a_wider_prior_that_says_why(job, gpu, changes, reason):
    inside, outside = predicted(job, gpu), predicted(replace(job, **changes), gpu)
    assert (inside.domains["gpu"].basis, inside.notices) == ("calibrated", ())
    part, [notice] = outside.domains["gpu"], outside.notices
    assert (part.basis, part.held_out_error, notice.code) == ("prior", None, "outside_calibration")
    assert reason in notice.text
    assert width(part) > width(inside.domains["gpu"])


def test_another_card_is_a_wider_prior():
    other = predicted(SERVING, "L4")
    assert other.domains["gpu"].basis == "prior"
    assert [notice.code for notice in other.notices] == ["few_gpus_calibrated"]
    assert width(other.domains["gpu"]) > width(boards(SERVING))


def test_a_typical_model_is_near_the_real_one_with_a_wider_interval():
    for model in (SMALL, LARGE):
        job = replace(SERVING, model=model, gpus=4)
        typical = boards(replace(job, model=typical_model(model.params).architecture), guessed=True)
        assert typical.energy_j == pytest.approx(boards(job).energy_j, rel=0.15)
        assert width(typical) > width(boards(job))


@pytest.mark.parametrize("gpu", ["H100", "B200", "A100-PCIe-80GB", "A100-SXM4-80GB", "L40S", "L4"])
@pytest.mark.parametrize("job", [SERVING, GENERATING, TRAINING])
def test_a_measured_speed_narrows_the_interval_and_sets_the_time(job, gpu):
    plain = predicted(job, gpu)
    timed = predicted(job, gpu, tokens_per_s=job.tokens / plain.wall_s)
    assert timed.wall_s == pytest.approx(plain.wall_s)
    assert width(timed.domains["gpu"]) < width(plain.domains["gpu"])
    assert plain.domains["gpu"].low_j < timed.domains["gpu"].energy_j < plain.domains["gpu"].high_j


def test_well_fed_training_draws_nine_tenths_of_the_rating():
    job = replace(TRAINING, task="full", gpus=512, batch=1024, input_tokens=4096, sequences=1e9)
    found = predicted(job, tokens_per_s=512 * 8000)
    part, rated_j = found.domains["gpu"], 700 * 512 * found.wall_s
    assert part.energy_j == pytest.approx(0.9 * rated_j)
    assert part.high_j == pytest.approx(rated_j)


def test_a_server_that_is_not_full_pays_idle_power():
    job = replace(SERVING, batch=256)
    rare, steady = (predicted(job, requests_per_s=rate) for rate in (0.001, 5))
    assert (rare.wall_s, steady.wall_s) == pytest.approx((100_000, 20))
    assert 70 <= rare.domains["gpu"].energy_j / rare.wall_s < 100
    assert 1 <= rare.batch < 1.01 < steady.batch < 256
    assert rare.domains["gpu"].energy_j > steady.domains["gpu"].energy_j > boards(job).energy_j


def test_a_server_that_falls_behind_says_so_and_counts_as_full():
    flooded = predicted(SERVING, requests_per_s=1000)
    assert [notice.code for notice in flooded.notices] == ["server_overloaded"]
    assert flooded.domains == predicted(SERVING).domains


def test_littles_law_with_a_fixed_latency():
    assert load_at(10, 100, lambda batch: 3) == pytest.approx((30, 1))
    assert load_at(0.1, 100, lambda batch: 1).busy == pytest.approx(0.095, abs=0.001)
    assert load_at(0.5, 1, lambda batch: 1) == pytest.approx((1, 0.5))
    assert load_at(40, 100, lambda batch: 3) is None


@pytest.mark.parametrize(
    "job",
    [
        replace(SERVING, model=LARGE),
        replace(SERVING, batch=4000),
        replace(TRAINING, task="full", gpus=1, batch=1),
        replace(TRAINING, model=LARGE, gpus=1, batch=1),
    ],
)
def test_each_change_that_is_offered_does_fit(job):
    gpu = listed_gpu("L40S")
    changes = list(memory.fitting_changes(job, gpu))
    assert not memory.fits(job, gpu)
    assert changes
    assert all(memory.fits(other, gpu) for other in changes)


def test_the_largest_batch_is_the_largest():
    job, gpu = replace(SERVING, batch=4000), listed_gpu("L4")
    batch = memory.largest_batch(job, gpu)
    assert memory.fits(replace(job, batch=batch), gpu)
    assert not memory.fits(replace(job, batch=batch + 1), gpu)


def test_jobs_that_really_ran_are_said_to_fit():
    from scripts.llm.measurements import measurements

    ran = [m for m in measurements(needs.shared("llm").parent) if m.source != "mlenergy-v3"]
    fitting = [memory.fits(m.job, listed_gpu(m.device)) for m in ran]
    assert sum(fitting) / len(ran) > 0.95


@pytest.mark.parametrize(("batch", "reply"), [(1, 200), (32, 200), (64, 400), (8, 4000)])
def test_a_cards_own_profile_agrees_with_that_for_any_gpu(batch, reply):
    job = replace(GENERATING, batch=batch, output_tokens=reply)
    own, alike = (boards(job, f"A100-PCIe-{size}GB").energy_j for size in (80, 40))
    assert own == pytest.approx(alike, rel=0.25)


def test_sizes_that_were_each_measured_may_together_be_outside():
    [notice] = predicted(replace(GENERATING, batch=64, output_tokens=400), "A100-PCIe-80GB").notices
    assert "a batch of over" in notice.text


def test_a_server_that_is_often_idle_is_a_prior():
    rare, steady = (boards(replace(SERVING, batch=256), requests_per_s=r) for r in (0.01, 5))
    assert (rare.basis, rare.held_out_error, steady.basis) == ("prior", None, "calibrated")
    assert boards(SERVING, tokens_per_s=5).basis == "prior"


def test_a_speed_above_the_memorys_bandwidth_is_doubted():
    notices = predicted(replace(SERVING, batch=1), tokens_per_s=500).notices
    assert [notice.code for notice in notices] == ["speed_implausible"]
