"""A certificate, and its file: versioned JSON in which numbers are strings."""

import json
from dataclasses import dataclass
from typing import Any, Self

from separability.errors import InputError, InvalidCertificate
from separability.evidence.fields import field
from separability.evidence.kinds import KINDS, Claim
from separability.evidence.maps import FeatureMap
from separability.evidence.network import Network
from separability.evidence.reading import ReadSpec
from separability.support.files import PathLike, write_text
from separability.support.limits import CERTIFICATE_BYTES
from separability.version import __version__

FORMAT = 1


@dataclass(frozen=True, repr=False)
class Certificate:
    """A claim with exact evidence, and the data that it is about."""

    claim: Claim
    digest: str
    record: ReadSpec
    """How the data was read."""
    classes: tuple[str | None, ...]
    """The label of each class; of two, the negative one first. None stands for all the rest."""
    network: Network | None = None
    """If there is one, the claim is about its features."""

    @property
    def maps(self) -> tuple[FeatureMap, ...]:
        """What takes the data's rows to those of the claim, in order."""
        return () if self.network is None else (self.network,)

    @property
    def kind(self) -> str:
        """The question that was answered."""
        return self.claim.kind

    @property
    def verdict(self) -> str:
        """The answer. `check` confirms it."""
        return self.claim.verdict

    def __repr__(self) -> str:
        return f"<Certificate {self.kind}: {self.verdict}>"

    def to_json(self) -> dict[str, Any]:
        """The stored form."""
        stored = {
            "format": FORMAT,
            "kind": self.kind,
            "verdict": self.verdict,
            "made_by": f"separability {__version__}",
            "digest": self.digest,
            "reading": self.record.to_json(),
            "classes": list(self.classes),
            **self.claim.to_json(),
        }
        if self.network is not None:
            stored["network"] = self.network.to_json()
        return stored

    @classmethod
    def from_json(cls, stored: object) -> Self:
        """The inverse of `to_json`. Raises `InvalidCertificate` for anything else."""
        if not isinstance(stored, dict) or "format" not in stored:
            raise InvalidCertificate("expected a JSON object with the key 'format'")
        if (version := field(stored, "format", int)) != FORMAT:
            raise InvalidCertificate(
                f"it has format {version}, and this release reads format {FORMAT}; "
                "a newer separability may read it"
            )
        kinds, kind = {each.kind: each for each in KINDS}, field(stored, "kind", str)
        if kind not in kinds:
            raise InvalidCertificate(f"expected a kind among {list(kinds)}, found {kind!r:.40}")
        claim = kinds[kind].from_json(stored)
        if (verdict := field(stored, "verdict", str)) != claim.verdict:
            raise InvalidCertificate(
                f"its verdict is {verdict!r:.40}, but its evidence is for {claim.verdict!r}"
            )
        classes = field(stored, "classes", list)
        named = all(label is None or isinstance(label, str) for label in classes)
        if not named or not 2 <= len(classes) == len(set(classes)):
            raise InvalidCertificate("'classes': expected two or more different labels")
        try:
            network = Network.from_json(stored["network"]) if "network" in stored else None
        except InputError as error:
            raise InvalidCertificate(str(error)) from None
        record = ReadSpec.from_json(field(stored, "reading", dict))
        return cls(claim, field(stored, "digest", str), record, tuple(classes), network)

    def save(self, path: PathLike) -> None:
        """Write the certificate, whole or not at all. Each key gets one line."""
        lines = [f" {json.dumps(key)}: {json.dumps(part)}" for key, part in self.to_json().items()]
        text = "{\n" + ",\n".join(lines) + "\n}\n"
        if len(text) > CERTIFICATE_BYTES:
            raise InputError(f"the certificate would exceed {CERTIFICATE_BYTES:,} bytes, the limit")
        write_text(path, text)


def load_certificate(path: PathLike) -> Certificate:
    """Read a certificate. This does not check it: `check` does."""
    content = bytearray()
    try:
        with open(path, "rb") as file:
            while len(content) <= CERTIFICATE_BYTES and (chunk := file.read(1 << 24)):
                content += chunk
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    if len(content) > CERTIFICATE_BYTES:
        raise InvalidCertificate(f"{path} has more than {CERTIFICATE_BYTES:,} bytes, the limit")
    try:
        stored = json.loads(content, object_pairs_hook=_unambiguous, parse_int=_short_integer)
    except InvalidCertificate:
        raise
    except (ValueError, RecursionError) as error:
        if content.lstrip().startswith(b"{"):
            raise InvalidCertificate(f"{path} is cut short or damaged: {error}") from None
        raise InvalidCertificate(
            f"{path} is not JSON; name the certificate, then the data"
        ) from None
    return Certificate.from_json(stored)


def _unambiguous(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A repeated key could show one verdict to a reader and another to the checker."""
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise InvalidCertificate(f"the key {key!r:.40} occurs twice")
        fields[key] = value
    return fields


def _short_integer(text: str) -> int:
    if len(text) > 20:
        raise InvalidCertificate(f"expected a row or a count, found {text:.20}...")
    return int(text)
