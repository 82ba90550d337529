"""Decides what a later claim does to an earlier one."""

from enum import StrEnum

from engrain.write.extract import Claim


class Verdict(StrEnum):
    UNRELATED = "unrelated"
    """Both hold."""
    SAME = "same"
    REPLACES = "replaces"
    CORRECTS = "corrects"
    """The earlier claim was never true."""
    ENDS = "ends"
    DISPUTES = "disputes"


def filed_under(claim: Claim) -> list[str]:
    """The keys under which other claims can find this one."""
    return [claim.topic] if claim.topic else []


def looks_up(claim: Claim) -> list[str]:
    """The keys of the claims, earlier or later, that this one may bear on."""
    return filed_under(claim)


def judge(earlier: Claim, later: Claim, *, adjacent: bool) -> Verdict:
    """`adjacent` means that one speaker said both within minutes."""
    if not earlier.topic or earlier.topic != later.topic:
        return Verdict.UNRELATED
    if earlier.value.casefold() == later.value.casefold():
        return Verdict.SAME
    return Verdict.REPLACES if earlier.relation in ("residence", "employer") else Verdict.UNRELATED
