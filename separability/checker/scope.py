"""What a confirmed claim is about: which rows, which label and which columns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from separability.checker.readers import Data
from separability.checker.readers.heading import Heading
from separability.errors import InvalidCertificate
from separability.evidence.certificate import Certificate
from separability.support.text import column_name, quoted, quoted_list


@dataclass(frozen=True)
class Scope:
    """Everything that narrows a claim, as the checker found it by reading the data."""

    rows_used: int
    rows_left_out: Mapping[str, int]
    """The number of rows left out for each reason, such as "of other classes"."""
    label: str
    """Where the labels are, in words."""
    columns_left_out: tuple[str, ...]
    features: str | None
    """The feature maps in words, or None for the data as given."""


def labelled_scope(certificate: Certificate, data: Data, heading: Heading) -> Scope:
    """The scope of a claim about classes, each of which must have rows."""
    tally, record = data.tally(), data.record
    others = Counter(tally.classes)
    sizes = {label: others.pop(label, 0) for label in certificate.classes if label is not None}
    used = sum(sizes.values())
    if empty := [label for label, size in sizes.items() if not size]:
        raise InvalidCertificate(f"no row is of the class {quoted(empty[0])}")
    if None in certificate.classes:
        if not others:
            raise InvalidCertificate("no row is left for the rest")
        used, others = tally.classes.total(), Counter()
    left_out = {
        f"of other classes ({quoted_list(sorted(others))})": others.total(),
        "incomplete": tally.incomplete,
        "with a count of 0": tally.zero_count,
    }
    unused = sorted(j for j in (*record.dropped, record.ids, record.counts) if j is not None)
    names = tuple(column_name(heading.names, j) for j in unused)
    features = "; then ".join(f"{each.kind} {each.describe()}" for each in certificate.maps)
    label = _label_source(data, heading.label_names)
    return Scope(used, left_out, label, names, features or None)


def _label_source(data: Data, names: Sequence[str]) -> str:
    """Where the labels are, in words. `names` is the header of the table that holds them."""
    record = data.record
    if record.label is not None:
        return column_name(names, record.label)
    if (labels := record.labels) is None:
        return "y" if record.format == "arrays" else "the first field of each line"
    if not record.labels_file and labels.width == 1:
        return labels.sheet
    column = "the place of the 1" if labels.one_hot else column_name(names, labels.label or 0)
    return f"{column} in {record.labels_file or labels.sheet}"
