import os

import pytest

from wattprint_core.domains import boundary
from wattprint_core.errors import InputError
from wattprint_core.files import MIB, read_text, write_atomic


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    write_atomic(tmp_path / "f", "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        write_atomic(tmp_path / "f", "new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("f", "old")]


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    write_atomic(tmp_path / "link", "text")
    assert (tmp_path / "real").read_text() == "text"


def test_limits_and_encodings(tmp_path):
    (tmp_path / "big").write_bytes(b"x" * (MIB + 1))
    with pytest.raises(InputError, match="larger than 1 MiB, the limit for a profile"):
        read_text(tmp_path / "big", "a profile", MIB)
    (tmp_path / "wide").write_text("text", encoding="utf-16")
    with pytest.raises(InputError, match="save it again as UTF-8"):
        read_text(tmp_path / "wide", "a profile", MIB)
    with pytest.raises(InputError, match="Give the path of a profile"):
        read_text(tmp_path, "a profile", MIB)


@pytest.mark.parametrize(
    ("domains", "summed"),
    [
        ("dram core package uncore", "package dram"),
        ("package dram gpu", "package dram gpu"),
        ("package dram system", "system"),
        ("package psys", "package"),
        ("psys dram", "psys"),
    ],
)
def test_overlapping_domains_are_never_summed(domains, summed):
    assert boundary(domains.split()) == tuple(summed.split())


def test_a_private_file_stays_private(tmp_path):
    (tmp_path / "f").touch(0o600)
    write_atomic(tmp_path / "f", "text")
    assert (tmp_path / "f").stat().st_mode & 0o777 == 0o600
