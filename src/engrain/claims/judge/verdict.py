"""What a later claim can do to an earlier one."""

from enum import StrEnum


class Verdict(StrEnum):
    UNRELATED = "unrelated"
    """Both hold."""
    SAME = "same"
    REPLACES = "replaces"
    CORRECTS = "corrects"
    """The earlier claim was never true."""
    ENDS = "ends"
    DISPUTES = "disputes"
