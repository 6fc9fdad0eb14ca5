"""This account's Ed25519 signing key, and the other people's keys that it trusts."""

import json
import re
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from filelock import FileLock
from securesystemslib.signer import CryptoSigner, SSlibKey

from wattprint_core import serialization
from wattprint_core.errors import InputError
from wattprint_core.files import MIB, home, read_text, write_atomic

FORMAT_MAJOR = 1
_PUBLIC_KEY = re.compile(r"(?:ed25519:)?([0-9a-f]{64})")


def key_path() -> Path:
    return home() / "signing-key.pem"


def own_signer() -> CryptoSigner:
    """Return this account's key. It is made on first use, and only its owner can read it."""
    path = key_path()
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{path}.lock"):  # two first uses at once must end with one key
                if not path.exists():
                    pem = CryptoSigner.generate_ed25519().private_bytes
                    write_atomic(path, pem.decode(), mode=0o600)
    except OSError as error:
        raise InputError(
            f"Cannot make a signing key in {path.parent}: {error.strerror}. "
            "Set WATTPRINT_HOME to a folder that you may write to."
        ) from None
    pem = read_text(path, "a signing key", MIB).encode()
    try:
        private = load_pem_private_key(pem, password=None)
    except (ValueError, TypeError):
        private = None
    if not isinstance(private, Ed25519PrivateKey):
        raise InputError(
            f"{path} is not an unencrypted Ed25519 key. "
            "Restore it, or move it away to have a new one made."
        )
    return CryptoSigner(private, verifier(private.public_key().public_bytes_raw().hex()))


def own_public_key() -> str:
    return own_signer().public_key.keyid


def parse_public_key(text: str) -> str:
    """Return a public key in its standard form: "ed25519:" and 64 hexadecimal digits."""
    match = _PUBLIC_KEY.fullmatch(text.strip().lower())
    if not match:
        raise InputError(
            "That is not a public key. It looks like ed25519: and 64 hexadecimal digits; "
            "`collector key` prints it on the machine that signed."
        )
    return f"ed25519:{match[1]}"


def verifier(public_key: str) -> SSlibKey:
    """Return a key that checks signatures.

    Its id is the public key itself, so a signature can be checked before its key is trusted.
    """
    key = parse_public_key(public_key)
    return SSlibKey(key, "ed25519", "ed25519", {"public": key.removeprefix("ed25519:")})


def is_trusted(public_key: str) -> bool:
    return _trust_path(public_key).exists() or (
        key_path().exists() and public_key == own_public_key()
    )


def trust(public_key: str, name: str = "") -> None:
    entry = {**serialization.versioned("trust", FORMAT_MAJOR), "key": public_key, "name": name}
    write_atomic(_trust_path(public_key), json.dumps(entry, indent=2) + "\n")


def distrust(public_key: str) -> None:
    if not _trust_path(public_key).exists():
        raise InputError(
            f"{public_key} was not added here. `modeller trust` lists those that were."
        )
    _trust_path(public_key).unlink()


def trusted_keys() -> dict[str, str]:
    """Return other people's trusted keys, each with the name that it was given."""
    keys = {}
    for path in sorted((home() / "trusted").glob("*.json")):
        try:
            entry = json.loads(read_text(path, "a trusted key", MIB))
            serialization.check_version(entry, "trust", FORMAT_MAJOR)
            keys[parse_public_key(str(entry.get("key")))] = str(entry.get("name", ""))
        except (ValueError, RecursionError) as error:
            raise InputError(f"Cannot read {path}: {error}. Delete it and trust again.") from None
    return keys


def _trust_path(public_key: str) -> Path:
    return home() / "trusted" / f"{parse_public_key(public_key).removeprefix('ed25519:')}.json"
