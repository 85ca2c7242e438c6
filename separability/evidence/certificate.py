"""A certificate, and its file: versioned JSON in which numbers are strings."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol, Self, TypeVar

from separability.errors import InputError, InvalidCertificate
from separability.evidence.classes import ClassesClaim, LeastDegreeClaim, TwoClassClaim
from separability.evidence.codec import Fields, field, items, refuse_unknown_keys
from separability.evidence.diagnosis import DiagnosisClaim, RegressionClaim
from separability.evidence.maps import MAP_KINDS, FeatureMap
from separability.evidence.network import Network
from separability.evidence.reading import ReadSpec
from separability.support.files import PathLike, write_text
from separability.support.limits import CERTIFICATE_BYTES
from separability.version import __version__


class Claim(Protocol):
    """A verdict with its evidence. Rows are numbered as in the input."""

    kind: ClassVar[str]

    @property
    def verdict(self) -> str:
        """What the evidence shows, if it is valid. It follows from the evidence's form."""

    @property
    def format(self) -> int:
        """2 if a reader of format 1, which ignores unknown keys, could misjudge it; else 1."""

    def to_json(self) -> dict[str, Any]:
        """The keys that this kind adds to a certificate."""

    @classmethod
    def from_json(cls, fields: Fields) -> Self:
        """Read those keys from the whole certificate, or raise `InvalidCertificate`."""


KINDS: list[type[Claim]] = [
    TwoClassClaim,
    ClassesClaim,
    LeastDegreeClaim,
    DiagnosisClaim,
    RegressionClaim,
]


Kind = TypeVar("Kind", type[Claim], type[FeatureMap])

FORMATS = (1, 2)
"""Format 1 ignores unknown keys. Format 2 refuses them, and is written where a new key matters."""


@dataclass(frozen=True, repr=False)
class Certificate:
    """A claim with exact evidence, and the data that it is about."""

    claim: Claim
    digest: str
    record: ReadSpec
    """How the data was read."""
    classes: tuple[str | None, ...]
    """The label of each class; of two, the negative one first. None stands for all the rest.

    A regression, whose claim names its own outcome, has none.
    """
    network: Network | None = None
    """If there is one, the claim is about its features."""
    further_maps: tuple[FeatureMap, ...] = ()
    """The feature maps that follow the network, or that stand in its place."""

    def with_maps(self, maps: Sequence[FeatureMap]) -> Self:
        """The same claim, about the rows that these maps give."""
        if maps and isinstance(maps[0], Network):
            return replace(self, network=maps[0], further_maps=tuple(maps[1:]))
        return replace(self, network=None, further_maps=tuple(maps))

    @property
    def maps(self) -> tuple[FeatureMap, ...]:
        """What takes the data's rows to those of the claim, in order."""
        return self.further_maps if self.network is None else (self.network, *self.further_maps)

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
        """The stored form, in the lowest format that holds it."""
        stored = {
            "format": 1,
            "kind": self.kind,
            "verdict": self.verdict,
            "made_by": f"separability {__version__}",
            "digest": self.digest,
            "reading": self.record.to_json(),
            "classes": list(self.classes),
            **self.claim.to_json(),
        }
        if self.further_maps:
            stored["maps"] = [each.to_json() for each in self.maps]
        elif self.network is not None:
            stored["network"] = self.network.to_json()
        return stored | {"format": _format_needed(self.claim, stored)}

    @classmethod
    def from_json(cls, stored: object) -> Self:
        """The inverse of `to_json`. Raises `InvalidCertificate` for anything else."""
        if not isinstance(stored, dict) or "format" not in stored:
            raise InvalidCertificate("expected a JSON object with the key 'format'")
        if (version := field(stored, "format", int)) not in FORMATS:
            raise InvalidCertificate(
                f"it has format {version}, and this release reads formats 1 and 2; "
                "a newer separability may read it"
            )
        claim = _of_kind(KINDS, stored).from_json(stored)
        if (verdict := field(stored, "verdict", str)) != claim.verdict:
            raise InvalidCertificate(
                f"its verdict is {verdict!r:.40}, but its evidence is for {claim.verdict!r}"
            )
        record = ReadSpec.from_json(field(stored, "reading", dict))
        certificate = cls(claim, field(stored, "digest", str), record, _read_classes(stored))
        certificate = certificate.with_maps(_read_maps(stored))
        if version < _format_needed(claim, stored):
            raise InvalidCertificate("it says format 1, but has parts that only format 2 has")
        if version > 1:
            refuse_unknown_keys(stored, certificate.to_json() | {"reading": None})
        return certificate

    def save(self, path: PathLike) -> None:
        """Write the certificate, whole or not at all. Each key gets one line."""
        lines = [f" {json.dumps(key)}: {json.dumps(part)}" for key, part in self.to_json().items()]
        text = "{\n" + ",\n".join(lines) + "\n}\n"
        if len(text) > CERTIFICATE_BYTES:
            raise InputError(f"the certificate would exceed {CERTIFICATE_BYTES:,} bytes, the limit")
        write_text(path, text)


def _format_needed(claim: Claim, stored: Fields) -> int:
    """A reading and a network state their own versions. Format 1 knows only the first of each."""
    network = stored.get("network", {"format": 1})
    newer = "maps" in stored or stored["reading"]["version"] != 1 or network["format"] != 1
    return max(claim.format, 2 if newer else 1)


def _of_kind(known: Sequence[Kind], stored: Fields) -> Kind:
    kinds, kind = {each.kind: each for each in known}, field(stored, "kind", str)
    if kind not in kinds:
        raise InvalidCertificate(f"expected a kind among {list(kinds)}, found {kind!r:.40}")
    return kinds[kind]


def _read_classes(stored: Fields) -> tuple[str | None, ...]:
    classes = field(stored, "classes", list)
    named = all(label is None or isinstance(label, str) for label in classes)
    if not named or len(classes) == 1 or len(set(classes)) < len(classes):
        raise InvalidCertificate("'classes': expected two or more different labels")
    return tuple(classes)


def _read_maps(stored: Fields) -> list[FeatureMap]:
    try:
        if "network" not in stored:
            listed = items(stored, "maps", dict) if "maps" in stored else ()
            return [_of_kind(MAP_KINDS, each).from_json(each) for each in listed]
        if "maps" in stored:
            raise InvalidCertificate("expected at most one of the keys 'network' and 'maps'")
        return [Network.from_json(stored["network"])]
    except InputError as error:
        raise InvalidCertificate(str(error)) from None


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
