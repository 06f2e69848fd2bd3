"""The audit report."""

from typing import Literal

from .common import Documented, Note
from .comparison import Comparison
from .complexity import ModelReport
from .refits import RefitStability
from .rules import Rule, Structure
from .verdict import Verdict


class Finding(Documented):
    level: Literal["problem", "caution", "info"]
    text: str
    metric: str
    """The dotted path of the figure behind it."""
    value: float | None


class InputHash(Documented):
    part: str
    name: str
    sha256: str | None


class Provenance(Documented):
    inputs: list[InputHash]
    versions: dict[str, str]
    options: dict[str, str | int | float | None]


class AuditReport(Documented):
    verdict: Verdict | None
    findings: list[Finding]
    model: ModelReport
    rules: list[Rule] | None
    """A single tree's leaves, the largest first."""
    structure: Structure | None
    stability: RefitStability | None
    comparison: Comparison | None
    provenance: Provenance
    notes: list[Note]
