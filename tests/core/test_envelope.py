import base64
import json
import stat
import sys

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from securesystemslib.dsse import Envelope

from tests.support.commands import cli
from wattprint_core.errors import InputError, TrustError
from wattprint_core.formats import keys
from wattprint_core.formats.bundle import Bundle, Sensors
from wattprint_core.formats.envelope import PAYLOAD_TYPE, read_bundle, write_bundle
from wattprint_core.machine import Machine
from wattprint_core.run import Run

BUNDLE = Bundle(
    Machine("box", cpu_model="Some CPU", logical_cpus=8),
    "collected",
    (Run("a", {"wall_s": 2.0}, {"package": 30.0}, {"frequency_hz": 2e9}, {"variant": "a x1"}),),
    Sensors(meter="powercap", counting="user"),
    {"seed": 1},
)


@pytest.fixture
def path(tmp_path):
    write_bundle(BUNDLE, tmp_path / "box.bundle")
    return tmp_path / "box.bundle"


def edit(path, change):
    data = json.loads(path.read_text())
    change(data)
    path.write_text(json.dumps(data))


def resign(path, change):
    payload = json.loads(base64.b64decode(json.loads(path.read_text())["payload"]))
    change(payload)
    envelope = Envelope(json.dumps(payload).encode(), PAYLOAD_TYPE, {})
    envelope.sign(keys.own_signer())
    path.write_text(json.dumps(envelope.to_dict()))


def test_the_signature_is_dsse_by_an_independent_check(path):
    data = json.loads(path.read_text())
    payload, kind = base64.b64decode(data["payload"]), data["payloadType"].encode()
    public = cli("collector", "key").out.strip().removeprefix("ed25519:")
    Ed25519PublicKey.from_public_bytes(bytes.fromhex(public)).verify(
        base64.b64decode(data["signatures"][0]["sig"]),
        b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload),
    )
    assert read_bundle(path).bundle == BUNDLE


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")
def test_the_key_is_private_and_made_once(path):
    assert stat.S_IMODE(keys.key_path().stat().st_mode) == 0o600
    assert cli("collector", "key", "--json").json()["key"] == read_bundle(path).signer


def cheaper(data):
    payload = base64.b64decode(data["payload"]).replace(b"30.0", b"20.0")
    data["payload"] = base64.b64encode(payload).decode()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (cheaper, "altered"),
        (lambda data: data.update(payloadType="text/plain"), "altered"),
        (lambda data: data.update(payload=7), "altered"),
        (lambda data: data.update(signatures=[7]), "altered"),
        (lambda data: data["signatures"][0].update(sig="AAAA"), "altered"),
        (lambda data: data["signatures"][0].update(keyid="../../x"), "altered"),
        (lambda data: data["signatures"][0].update(keyid=[]), "altered"),
        (lambda data: data.update(signatures=[]), "unsigned"),
        (lambda data: data.pop("signatures"), "unsigned"),
    ],
)
def test_a_refused_bundle_gives_the_reason_and_no_profile(path, tmp_path, change, reason):
    edit(path, change)
    outcome = cli("modeller", "build", path, "--out", tmp_path / "p.toml")
    assert (outcome.status, reason in outcome.err) == (2, True)
    assert not (tmp_path / "p.toml").exists()


def test_a_strangers_key_must_be_trusted_and_can_be_removed(path, tmp_path, monkeypatch):
    key = cli("collector", "key").out.strip()
    monkeypatch.setenv("WATTPRINT_HOME", str(tmp_path / "other"))
    with pytest.raises(TrustError, match=f"(?s)untrusted.*modeller trust {key}"):
        read_bundle(path)
    (tmp_path / "key.txt").write_text(f"\ufeff{key.upper()}\r\n", encoding="utf-8")
    listed = cli("modeller", "trust", tmp_path / "key.txt", "--name", "lab", "--json").json()
    assert listed == {"trusted": [{"key": key, "name": "lab"}]}
    assert read_bundle(path).signer == key
    assert cli("modeller", "trust", key, "--remove").status == 0
    with pytest.raises(TrustError, match="untrusted"):
        read_bundle(path)
    edit(path, cheaper)
    with pytest.raises(TrustError, match="altered"):
        read_bundle(path)


def test_a_private_key_is_not_taken_or_echoed(path):
    outcome = cli("modeller", "trust", keys.key_path())
    assert outcome.status == 2
    assert "not a public key" in outcome.err
    assert "PRIVATE" not in outcome.err


def test_a_damaged_key_is_reported_and_kept(path):
    keys.key_path().write_text("oops")
    assert "not an unencrypted Ed25519 key" in cli("collector", "key").err
    assert keys.key_path().read_text() == "oops"


def test_unknown_fields_are_ignored_and_a_newer_major_is_refused(path):
    resign(path, lambda payload: payload.update(format_version="1.7", colour="green"))
    assert read_bundle(path).bundle == BUNDLE
    resign(path, lambda payload: payload.update(format_version="2.0"))
    with pytest.raises(InputError, match=r"bundle format 2\.0.*upgrade"):
        read_bundle(path)


def test_a_bad_field_is_named(path):
    resign(path, lambda payload: payload["runs"][0]["features"].update(wall_s="long"))
    with pytest.raises(InputError, match=r"runs\[0\]\.features\.wall_s should be a finite number"):
        read_bundle(path)


@pytest.mark.parametrize("text", ["", "workload,wall_s\n", '{"payload": "ab', "[" * 100_000, "[]"])
def test_other_files_are_not_bundles(tmp_path, text):
    (tmp_path / "x").write_text(text)
    with pytest.raises(InputError, match="not a bundle"):
        read_bundle(tmp_path / "x")


amounts = st.dictionaries(st.text(max_size=5), st.floats(0, 1e30), max_size=3)
runs = st.builds(Run, st.text(), amounts, amounts, amounts, st.dictionaries(st.text(), st.text()))


@settings(max_examples=25, suppress_health_check=list(HealthCheck))
@given(st.lists(runs, max_size=3), st.text())
def test_round_trip(tmp_path, runs, name):
    bundle = Bundle(Machine(name), "imported", tuple(runs))
    write_bundle(bundle, tmp_path / "b")
    assert read_bundle(tmp_path / "b").bundle == bundle
