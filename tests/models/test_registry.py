"""Lookup, listing and install, and that the cache never hides a change."""

import math
import os
import shutil
from pathlib import Path

import pytest

from tests.support.notices import codes
from tests.support.profiles import model, write_profile
from wattprint_core.errors import InputError
from wattprint_models.profiles import registry
from wattprint_models.profiles.registry import find_kernel_profile, find_profile, user_folder

TITAN = "GTX-Titan-X"


@pytest.fixture
def settled(monkeypatch):
    """Every file counts as old enough to be cached."""
    monkeypatch.setattr(registry, "SETTLING_S", -math.inf)


def write(path, watts):
    """Each figure gets a date of its own, so that no test depends on the clock's tick."""
    write_profile(path, {"time": model({"wall_s": watts})})
    for changed in (path, path.parent):
        os.utime(changed, (watts, watts))
    return path


def watts(name_or_file):
    return find_profile(name_or_file).domains["package"].models["time"].coefficients["wall_s"]


def test_a_repeated_lookup_opens_no_file_and_lists_no_folder(settled, monkeypatch):
    write(user_folder() / "mine.toml", 1)
    first = [find_profile(name) for name in ("mine", "i7-8565U")]
    with monkeypatch.context() as patch:
        for method in ("open", "glob"):
            patch.delattr(Path, method)
        again = [find_profile(name) for name in ("mine", "i7-8565U")]
    assert again == first


def test_a_changed_or_deleted_profile_is_noticed(settled):
    path = write(user_folder() / "mine.toml", 1)
    assert (watts("mine"), watts(path)) == (1, 1)
    write(path, 2)
    assert (watts("mine"), watts(path)) == (2, 2)
    path.unlink()
    for gone in ("mine", path):
        with pytest.raises(InputError, match="mine"):
            find_profile(gone)


def test_changes_within_one_tick_of_the_clock_are_noticed(monkeypatch):
    path = write(user_folder() / "mine.toml", 1)
    unchanged, real_stat = {place: place.stat() for place in (path, path.parent)}, Path.stat
    monkeypatch.setattr(Path, "stat", lambda p, **how: unchanged.get(p) or real_stat(p, **how))
    monkeypatch.setattr(registry.time, "time", lambda: unchanged[path].st_ctime + 1.9)
    assert watts("mine") == 1
    write(path, 2)
    write(path.with_name("other.toml"), 3)
    assert (watts("mine"), watts("other")) == (2, 3)


@pytest.mark.parametrize("folder_exists", [False, True])
def test_an_installed_profile_hides_a_shipped_one_at_once(settled, tmp_path, folder_exists):
    if folder_exists:
        write(user_folder() / "other.toml", 1)
    shipped = find_profile("i7-8565U")
    installed = registry.install_profile(write(tmp_path / "i7-8565U.toml", 5))
    assert watts("I7 8565u") == 5
    installed.unlink()
    os.utime(installed.parent, (9, 9))
    assert find_profile("i7-8565U") == shipped


def test_another_home_or_working_folder_is_noticed(settled, tmp_path, monkeypatch):
    for number in (1, 2):
        os.utime(write(tmp_path / str(number) / "home/profiles/mine.toml", number), (0, 0))
    for number in (1, 2):
        monkeypatch.setenv("WATTPRINT_HOME", str(tmp_path / str(number) / "home"))
        assert watts("mine") == number
    monkeypatch.setenv("WATTPRINT_HOME", "home")
    for number in (1, 2):
        monkeypatch.chdir(tmp_path / str(number))
        assert (watts("mine"), watts("home/profiles/mine.toml")) == (number, number)


@pytest.mark.parametrize("variable", ["XDG_DATA_HOME", "HOME"])
def test_another_default_home_is_noticed(settled, tmp_path, monkeypatch, variable):
    monkeypatch.delenv("WATTPRINT_HOME")
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    for number in (1, 2):
        monkeypatch.setenv(variable, str(tmp_path / str(number)))
        assert tmp_path in user_folder().parents
        write(user_folder() / "mine.toml", number)
        assert watts("mine") == number


def test_an_unknown_name_is_given_the_nearest():
    with pytest.raises(InputError, match="Xeon-X5650") as raised:
        find_profile("xeon")
    assert raised.value.fields == ("profile",)


def test_a_listing_warns_of_each_unreadable_file():
    good = write(user_folder() / "good.toml", 1)
    for name in ("torn", "cut"):
        (user_folder() / f"{name}.toml").write_text("name =")
    found, notices = registry.read_profiles(registry.all_paths())
    assert {profile.name for profile in found.values()} >= {"good", "i7-8565U", TITAN}
    assert not registry.is_shipped(good)
    assert codes(notices) == ["profile_unreadable"] * 2


def test_a_kernel_profile_and_a_machines_may_share_a_name(tmp_path):
    shutil.copy(registry.locate_profile(TITAN), tmp_path / "kernels.toml")
    with pytest.raises(InputError, match="estimate kernel"):
        find_profile(tmp_path / "kernels.toml")
    assert registry.install_profile(tmp_path / "kernels.toml").parent == user_folder() / "kernels"
    assert registry.install_profile(write(tmp_path / f"{TITAN}.toml", 7)).parent == user_folder()
    assert watts(TITAN) == 7
    assert find_kernel_profile(TITAN).is_for_kernels
