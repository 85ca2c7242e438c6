"""A certificate, and its file: versioned JSON in which numbers are strings."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol, Self, TypeVar

from separability.errors import InputError, InvalidCertificate
from separability.evidence.classes import ClassesClaim, LeastDegreeClaim, TwoClassClaim
from separability.evidence.codec import JsonObject, read_key, refuse_unknown_keys
from separability.evidence.diagnosis import DiagnosisClaim, RegressionClaim
from separability.evidence.formula import Formula
from separability.evidence.maps import FeatureMap, Polynomial
from separability.evidence.network import Network
from separability.evidence.reading import ReadSpec
from separability.support.files import PathLike, write_text
from separability.support.limits import CERTIFICATE_BYTES
from separability.version import __version__

MAP_KINDS: list[type[FeatureMap]] = [Network, Formula, Polynomial]
FORMATS = (1, 2, 3)
"""Format 1 ignores unknown keys, and the later ones refuse them. The lowest that suffices is
written, so that an earlier release reads all that it would not misjudge."""


class Claim(Protocol):
    """A verdict with its evidence. Rows are numbered as in the input."""

    kind: ClassVar[str]

    @property
    def verdict(self) -> str:
        """What the evidence shows, if it is valid."""

    @property
    def format(self) -> int:
        """The lowest format whose readers can read this claim, and would not misjudge it."""

    def to_json(self) -> dict[str, Any]:
        """The keys that this claim adds to a certificate."""

    @classmethod
    def from_json(cls, stored: JsonObject) -> Self:
        """Read the claim's keys from the whole certificate, or raise `InvalidCertificate`."""


CLAIM_KINDS: list[type[Claim]] = [
    TwoClassClaim,
    ClassesClaim,
    LeastDegreeClaim,
    DiagnosisClaim,
    RegressionClaim,
]
"""The claims that a certificate can make. `checker/check.py` lists the check of each."""

Kind = TypeVar("Kind", type[Claim], type[FeatureMap])


@dataclass(frozen=True, repr=False)
class Certificate:
    """A claim with exact evidence, and the data that it is about."""

    claim: Claim
    """The verdict and its evidence, such as a hyperplane or the weights of an overlap."""
    digest: str
    """The SHA-256 digest of the data: of a file's bytes, or of an array's values."""
    record: ReadSpec
    """How the data was read."""
    classes: tuple[str | None, ...]
    """The label of each class. Of two classes, the negative one is first.

    None stands for all the other labels. The tuple is empty for a regression whose outcome is not
    one of two classes.
    """
    network: Network | None = None
    """The network whose features the claim is about, or None."""
    further_maps: tuple[FeatureMap, ...] = ()
    """The feature maps besides `network`, such as a polynomial or a formula. They follow it."""

    def with_maps(self, maps: Sequence[FeatureMap]) -> Self:
        """A copy whose claim is about the features that these maps, applied in order, give."""
        if maps and isinstance(maps[0], Network):
            return replace(self, network=maps[0], further_maps=tuple(maps[1:]))
        return replace(self, network=None, further_maps=tuple(maps))

    @property
    def maps(self) -> tuple[FeatureMap, ...]:
        """All the feature maps, in the order in which they are applied to the data."""
        return self.further_maps if self.network is None else (self.network, *self.further_maps)

    @property
    def kind(self) -> str:
        """The question that was answered, such as "two-class" or "diagnosis"."""
        return self.claim.kind

    @property
    def verdict(self) -> str:
        """The answer that is claimed, such as "separable". `check` confirms it."""
        return self.claim.verdict

    def __repr__(self) -> str:
        return f"<Certificate {self.kind}: {self.verdict}>"

    def to_json(self) -> dict[str, Any]:
        """The certificate as a JSON object, in the lowest format that can hold it."""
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
        if (version := read_key(stored, "format", int)) not in FORMATS:
            raise InvalidCertificate(
                f"it has format {version}, and this release reads formats 1 to {FORMATS[-1]}; "
                "a newer separability may read it"
            )
        claim = _type_named_in(stored, CLAIM_KINDS).from_json(stored)
        if (verdict := read_key(stored, "verdict", str)) != claim.verdict:
            raise InvalidCertificate(
                f"its verdict is {verdict!r:.40}, but its evidence is for {claim.verdict!r}"
            )
        record = ReadSpec.from_json(read_key(stored, "reading", dict))
        certificate = cls(claim, read_key(stored, "digest", str), record, _read_classes(stored))
        certificate = certificate.with_maps(_read_maps(stored))
        if version < (needed := _format_needed(claim, stored)):
            raise InvalidCertificate(
                f"it says format {version}, but has parts that only format {needed} has"
            )
        if version > 1:
            # The reading has refused its own unknown keys, and may state a choice at its default.
            refuse_unknown_keys(stored, certificate.to_json() | {"reading": None})
        return certificate

    def save(self, path: PathLike) -> None:
        """Write the certificate to a JSON file, whole or not at all. Each key gets one line."""
        lines = [f" {json.dumps(key)}: {json.dumps(part)}" for key, part in self.to_json().items()]
        text = "{\n" + ",\n".join(lines) + "\n}\n"
        if len(text) > CERTIFICATE_BYTES:
            raise InputError(f"the certificate would exceed {CERTIFICATE_BYTES:,} bytes, the limit")
        write_text(path, text)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the JSON, which every later release reads, and so name no private class.

        The network is public, and pickles far faster as it is.
        """
        return {"json": replace(self, network=None).to_json(), "network": self.network}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "json" in state:
            loaded = self.from_json(state["json"])
            state = vars(loaded) | {"network": state["network"], "further_maps": loaded.maps}
        else:
            # The releases pickled the fields, and with a formula also what it had cached.
            maps = state.get("further_maps", ())
            state["further_maps"] = tuple(each.from_json(each.to_json()) for each in maps)
        vars(self).update(state)


Certificate.__module__ = "separability"  # Pickles then name the public path, which never moves.


def _format_needed(claim: Claim, stored: JsonObject) -> int:
    """The lowest format that can hold this certificate.

    Format 1 has no list of maps. No format knows a later version of a reading or of a network.
    """
    needed = [claim.format, stored["reading"]["version"], 2 if "maps" in stored else 1]
    if any("rule" in each for each in stored.get("maps", ())):  # a formula under its second rule
        needed.append(3)
    maps = [stored["network"]] if "network" in stored else stored.get("maps", ())
    needed += [each["format"] for each in maps if each["kind"] == Network.kind]
    return int(max(needed))


def _type_named_in(stored: JsonObject, known: Sequence[Kind]) -> Kind:
    """The type, among those `known`, that the object's key "kind" names."""
    types = {each.kind: each for each in known}
    if (kind := read_key(stored, "kind", str)) not in types:
        raise InvalidCertificate(f"expected a kind among {list(types)}, found {kind!r:.40}")
    return types[kind]


def _read_classes(stored: JsonObject) -> tuple[str | None, ...]:
    classes = read_key(stored, "classes", list)
    are_labels = all(label is None or isinstance(label, str) for label in classes)
    if not are_labels or len(classes) == 1 or len(set(classes)) < len(classes):
        raise InvalidCertificate("'classes': expected two or more different labels")
    return tuple(classes)


def _read_maps(stored: JsonObject) -> list[FeatureMap]:
    if "network" in stored and "maps" in stored:
        raise InvalidCertificate("expected at most one of the keys 'network' and 'maps'")
    try:
        if "network" in stored:
            return [Network.from_json(stored["network"])]
        listed = read_key(stored, "maps", tuple[dict, ...]) if "maps" in stored else ()  # type: ignore[type-arg]
        return [_type_named_in(each, MAP_KINDS).from_json(each) for each in listed]
    except InputError as error:
        raise InvalidCertificate(str(error)) from None


def load_certificate(path: PathLike) -> Certificate:
    """Read a certificate from its file. To confirm its claim, pass it to `check`."""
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
        stored = json.loads(content, object_pairs_hook=_unique_keys, parse_int=_short_integer)
    except InvalidCertificate:
        raise
    except (ValueError, RecursionError) as error:
        if content.lstrip().startswith(b"{"):
            raise InvalidCertificate(f"{path} is cut short or damaged: {error}") from None
        raise InvalidCertificate(
            f"{path} is not JSON; name the certificate, then the data"
        ) from None
    return Certificate.from_json(stored)


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a repeated key, which could show one verdict to a person and another to the code."""
    stored: dict[str, Any] = {}
    for key, value in pairs:
        if key in stored:
            raise InvalidCertificate(f"the key {key!r:.40} occurs twice")
        stored[key] = value
    return stored


def _short_integer(text: str) -> int:
    """Refuse a long JSON integer. Only rows and counts are integers; other numbers are strings."""
    if len(text) > 20:
        raise InvalidCertificate(f"expected a row or a count, found {text:.20}...")
    return int(text)
