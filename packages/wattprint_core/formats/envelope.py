"""Writing and verifying a bundle's file: JSON in a DSSE envelope, signed with Ed25519."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import Error as SigningError

from wattprint_core import serialization
from wattprint_core.errors import InputError, TrustError
from wattprint_core.files import MIB, read_text, write_atomic
from wattprint_core.formats import keys
from wattprint_core.formats.bundle import Bundle

FORMAT_MAJOR = 1
PAYLOAD_TYPE = "application/vnd.wattprint.bundle+json"
LIMIT_BYTES = 512 * MIB


@dataclass(frozen=True)
class SignedBundle:
    """A bundle with its digest and the key that signed it."""

    bundle: Bundle
    sha256: str
    """The digest of the payload, which is the same for the same runs whoever signs them."""
    signer: str


def write_bundle(bundle: Bundle, path: Path) -> SignedBundle:
    """Sign a bundle with this account's key and write it."""
    data = {**serialization.versioned("bundle", FORMAT_MAJOR), **serialization.dump(bundle)}
    payload = json.dumps(data, allow_nan=False, sort_keys=True, separators=(",", ":")).encode()
    envelope = Envelope(payload, PAYLOAD_TYPE, {})
    signature = envelope.sign(keys.own_signer())
    text = json.dumps(envelope.to_dict(), indent=1) + "\n"
    if len(text) > LIMIT_BYTES:
        raise InputError(
            f"{len(bundle.runs):,} runs make a bundle larger than {LIMIT_BYTES // MIB} MiB, "
            "the limit. Split them over several bundles."
        )
    write_atomic(path, text)
    return SignedBundle(bundle, hashlib.sha256(payload).hexdigest(), signature.keyid)


def read_bundle(path: Path) -> SignedBundle:
    """Read a bundle. Its payload is parsed only once a trusted key has vouched for it."""
    envelope = _read_envelope(path)
    signer = _trusted_signer(envelope, path)
    try:
        if envelope.payload_type != PAYLOAD_TYPE:
            raise InputError(f"its payload is of type {envelope.payload_type!r}")
        data = json.loads(envelope.payload)
        serialization.check_version(data, "bundle", FORMAT_MAJOR)
        bundle = serialization.load(Bundle, data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"Cannot use {path} as a bundle: {error}.") from None
    return SignedBundle(bundle, hashlib.sha256(envelope.payload).hexdigest(), signer)


def _read_envelope(path: Path) -> Envelope:
    text = read_text(path, "a bundle", LIMIT_BYTES)
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict) or data.keys().isdisjoint({"payload", "runs"}):
        raise InputError(
            f"{path} is not a bundle, or was cut short. "
            "Copy it again, or make one with `collector calibrate` or `collector import RUNS.csv`."
        )
    if not data.get("signatures"):
        raise TrustError(f"{path} is unsigned. Use the file just as `collector` wrote it.")
    try:
        return Envelope.from_dict(data)
    except (KeyError, TypeError, ValueError, AttributeError, SigningError):
        raise _altered(path) from None


def _trusted_signer(envelope: Envelope, path: Path) -> str:
    try:
        signers = [keys.verifier(keyid) for keyid in envelope.signatures]
        envelope.verify(list(signers), threshold=len(signers))
    except (ValueError, AttributeError, SigningError):
        raise _altered(path) from None
    for signer in signers:
        if keys.is_trusted(signer.keyid):
            return signer.keyid
    raise TrustError(
        f"{path} is signed by an untrusted key. If `collector key` prints this same key for the "
        f"person who made it, run:\nmodeller trust {signers[0].keyid}"
    )


def _altered(path: Path) -> TrustError:
    return TrustError(
        f"{path} was altered after it was signed: its signature does not match. "
        "Get a fresh copy from whoever made it."
    )
