"""Categories whose column the model's file leaves in doubt."""

from dataclasses import dataclass, field

from .operations import Encode


@dataclass(frozen=True, eq=False)
class AssumedEncode(Encode):
    """It codes the likeliest column. A table can still show that a rival holds these labels."""

    # Each other column that they may belong to, with the largest value that it had in training.
    rivals: tuple[tuple[str, float], ...] = field(kw_only=True)
