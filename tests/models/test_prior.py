from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scripts import build_prior
from scripts.prior import codecarbon, specpower
from tests.support import needs
from tests.support.notices import codes
from wattprint_core.machine import Machine
from wattprint_models.catalogue import tables
from wattprint_models.choose_profile import choose_profile, machine_named
from wattprint_models.profiles.apply import apply_profile

GIB = 1 << 30
METAL = Machine("x", "AMD EPYC 7742 64-Core Processor", "AuthenticAMD", 23, 49, 0, "x86_64")
METAL = replace(
    METAL, sockets=2, cores=128, logical_cpus=256, memory_bytes=512 * GIB, virtual=False
)
GUEST = replace(METAL, sockets=1, cores=4, logical_cpus=8, memory_bytes=16 * GIB, virtual=True)
LAPTOP = Machine("x", "Intel(R) Core(TM) i5-8350U CPU @ 1.70GHz", logical_cpus=8, virtual=False)


def power_w(choice, busy_cpus, allowed_cpus=None):
    share = (allowed_cpus or choice.host_cpus) / choice.host_cpus
    return apply_profile(choice.profile, {"wall_s": 1, "cpu_s": busy_cpus}, share).energy_j


def interval(choice):
    (domain,) = choice.profile.domains.values()
    return domain.models["time"].interval_factor * choice.interval_widening


def test_a_rated_server_gets_wall_power_with_a_measured_error():
    choice = choose_profile(METAL)
    assert (choice.basis, choice.is_prior, choice.error_measured) == ("prior", True, True)
    assert (list(choice.profile.domains), choice.host_cpus, choice.notices) == (
        ["system"],
        256,
        (),
    )
    assert 0.15 < power_w(choice, 0) / power_w(choice, 256) < 0.35
    assert 2 * 225 < power_w(choice, 256) < 3 * 225


def test_guests_that_fill_a_host_add_up_to_it():
    guest = choose_profile(GUEST)
    assert (guest.host_cpus, guest.host_cpus_guessed) == (256, True)
    assert 32 * power_w(guest, 5, 8) == pytest.approx(power_w(choose_profile(METAL), 32 * 5))


def test_each_thing_that_is_not_known_widens_the_interval():
    machines = [
        METAL,
        GUEST,
        replace(GUEST, cpu_model="AMD EPYC"),
        replace(GUEST, cpu_model="AMD EPYC", family=26, model=2),
        replace(GUEST, cpu_model="AMD EPYC", family=99),
    ]
    choices = [choose_profile(machine) for machine in machines]
    intervals = [interval(choice) for choice in choices]
    assert intervals == sorted(set(intervals))
    assert [choice.error_measured for choice in choices] == [True, True, True, False, False]


def test_a_given_host_size_ends_the_guess():
    choice = choose_profile(GUEST, host_cpus=128)
    assert (choice.host_cpus, choice.host_cpus_guessed) == (128, False)
    assert (choice.interval_widening, choice.notices) == (1, ())
    assert power_w(choice, 128) == pytest.approx(power_w(choose_profile(METAL), 256) / 2, rel=0.02)


@pytest.mark.parametrize(("machine", "given"), [(METAL, 128), (GUEST, 4), (GUEST, 10**9)])
def test_an_impossible_host_size_is_set_aside_aloud(machine, given):
    choice = choose_profile(machine, host_cpus=given)
    assert choice.host_cpus == 256
    assert codes(choice.notices)[0] == "host_cpus_ignored"


@pytest.mark.parametrize(
    ("name", "seen", "host_cpus"),
    [
        ("Intel(R) Xeon(R) Platinum 8259CL CPU @ 2.50GHz", 2, 96),
        ("Intel(R) Xeon(R) Platinum 8280 CPU @ 2.70GHz", 2, 112),
        ("Intel(R) Xeon(R) Platinum 8280 CPU @ 2.70GHz", 416, 448),
        ("AMD EPYC 7R13 48-Core Processor", 2, 192),
        ("AMD EPYC 7502P 32-Core Processor", 2, 64),
    ],
)
def test_a_guest_takes_its_hosts_size_from_the_model(name, seen, host_cpus):
    assert (
        choose_profile(Machine("x", name, logical_cpus=seen, virtual=True)).host_cpus == host_cpus
    )


def test_a_laptop_rises_from_a_tenth_of_its_tdp_to_all_of_it_and_claims_no_error():
    choice = choose_profile(LAPTOP)
    assert (list(choice.profile.domains), choice.error_measured) == (["package"], False)
    assert [power_w(choice, cpus) for cpus in (0, 2, 8)] == pytest.approx([1.5, 8.25, 15])


@pytest.mark.parametrize(
    ("machine", "domain"),
    [
        (replace(LAPTOP, virtual=True), "package"),  # WSL
        (Machine("x", "AMD Ryzen 7 1700 Eight-Core Processor", "AuthenticAMD", 23, 1), "package"),
        (Machine("x", "Apple M3 Pro", logical_cpus=12), "package"),
        (Machine("x", "Apple M1 (Virtual)", logical_cpus=3, virtual=True), "package"),
        (Machine("x", "Cortex-A72", logical_cpus=4), "package"),
        (machine_named("Intel(R) Xeon(R) W-10855M CPU @ 2.80GHz"), "package"),
        (machine_named("E5-2680 v4"), "system"),
        (Machine("x", "Neoverse-V1", logical_cpus=2, virtual=True), "system"),
        (Machine("x", "QEMU Virtual CPU version 2.5+", logical_cpus=2, virtual=True), "system"),
        (Machine("x", "POWER9, altivec supported", logical_cpus=128), "system"),
    ],
    ids=lambda value: getattr(value, "cpu_model", value),
)
def test_servers_get_wall_power_and_the_rest_package_power(machine, domain):
    assert list(choose_profile(machine).profile.domains) == [domain]


sizes = st.none() | st.integers(1, 512)
names = st.sampled_from([None, METAL.cpu_model, LAPTOP.cpu_model, "AMD EPYC", "EPYC 0-Core"])


@given(names | st.text(), sizes, sizes, st.none() | st.booleans(), st.none() | st.integers())
def test_any_machine_gets_an_answer(name, sockets, cpus, virtual, host_cpus):
    machine = Machine("x", name, sockets=sockets, logical_cpus=cpus, virtual=virtual)
    choice = choose_profile(machine, host_cpus=host_cpus)
    assert choice.host_cpus >= (cpus or 1)
    assert choice.interval_widening >= 1
    assert 0 < power_w(choice, 0) < power_w(choice, choice.host_cpus)


@pytest.mark.parametrize(("gib", "power"), [(16, 10), (64, 20), (128, 38), (192, 54), (1024, 38)])
def test_the_peers_ram_term_is_reproduced(gib, power):
    assert codecarbon.ram_w(gib) == pytest.approx(power)


@pytest.fixture(scope="module")
def built():
    needs.library("scipy")
    return build_prior.build(needs.shared("cpu").parent)


def test_the_committed_tables_are_what_the_script_derives(built):
    for name, text in built.files().items():
        assert (tables.FOLDER / name).read_text() == text, "run `make prior`"


def test_the_manual_holds_the_errors_that_the_script_prints(built):
    page = (needs.ROOT / "docs/prior.md").read_text(encoding="utf-8")
    for table in build_prior.report(built, needs.shared("cpu").parent):
        assert table in page


def test_a_held_out_models_measurements_do_not_reach_its_prediction(built):
    results = built.results[2009]
    key = results[0].key
    doubled = [
        replace(r, power_w=tuple(2 * w for w in r.power_w)) if r.key == key else r for r in results
    ]

    def predicted(predictions, of_key):
        found = predictions[build_prior.BARE_METAL]
        return [p.predicted_w for p in found if (p.group == key) == of_key]

    before, after = built.predictions[2009], specpower.held_out(2009, doubled)
    assert predicted(before, of_key=True) == predicted(after, of_key=True)
    assert predicted(before, of_key=False) != predicted(after, of_key=False)
