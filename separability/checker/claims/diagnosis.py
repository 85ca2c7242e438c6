"""The check of complete, quasi-complete or no separation, and of all that follows."""

from separability.checker.claims.coefficients import check_coefficients
from separability.checker.claims.columns import check_columns
from separability.checker.claims.removal import check_removal
from separability.checker.dataset import LabelledRows, row_name
from separability.checker.signed import SignedRows
from separability.errors import InvalidCertificate
from separability.evidence.diagnosis import DiagnosisClaim


def check_diagnosis(claim: DiagnosisClaim, data: LabelledRows) -> str:
    rows = SignedRows(data, claim.intercept)
    separated = rows.weakly_separated(claim.separator)
    if sorted(separated) != list(claim.separated_rows):
        raise InvalidCertificate(
            f"expected the {len(separated):,} rows that the separator is strict on, in order, "
            f"found another list of {len(claim.separated_rows):,}"
        )
    if missing := rows.signs.keys() - separated - claim.balance.keys():
        raise InvalidCertificate(f"{row_name(min(missing))} is neither separated nor balanced")
    if claim.balance:
        rows.check_multipliers(claim.balance)
    check_coefficients(claim.coefficients, rows, claim.separator, separated)
    shown = sum(status != "undecided" for status in claim.coefficients.statuses)
    proved = [
        f"{'with' if claim.intercept else 'without'} an intercept, exactly {len(separated):,} "
        f"of the {len(rows.signs):,} rows are separated",
        f"the status of {shown:,} of the {rows.dimension:,} coefficients is proved",
    ]
    if claim.removal is not None:
        proved.append(check_removal(claim.removal, rows))
    for each in claim.column_sets:
        check_columns(each, rows, data.sources() if data.sources else range(data.columns))
    if claim.column_sets:
        proved.append("each set of columns separates, and no column can be dropped from it")
    return "; ".join(proved)
