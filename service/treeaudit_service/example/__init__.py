"""What the upload page runs for a visitor who has no files.

The models are fitted when they are asked for, so they match the installed scikit-learn.
"""

from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources import files

import orjson

from ..execution.worker import Channel


@dataclass(frozen=True)
class Example:
    parts: Mapping[str, list[str]]
    """The names of the files, by the part that they are sent as."""
    options: Mapping[str, str] = field(default_factory=dict)


EXAMPLES = {
    "audit": Example(
        {
            "models": ["model.skops"],
            "training": ["loans.csv"],
            "champion": ["champion.skops"],
            "policy": ["policy.yaml"],
        }
    ),
    "stabilize": Example({"models": ["model.skops"], "training": ["loans.csv"]}),
    "complexity": Example({"models": ["model.skops", "champion.skops", "forest.skops"]}),
    "stability": Example({"models": ["forest.skops"], "rows": ["loans.csv"]}),
    "explanations": Example(
        {"models": ["forest.skops"], "rows": ["applicants.csv"]},
        {"id_column": "applicant", "reasons": "3"},
    ),
}


def write_example(analysis: str, channel: Channel) -> None:
    """In a worker: write the example's files and options as JSON."""
    from .loans import make_files  # the API process imports no numerical library

    made = make_files() | {"policy.yaml": (files(__name__) / "policy.yaml").read_bytes()}
    listed = [
        {"part": part, "name": name, "base64": b64encode(made[name]).decode()}
        for part, names in EXAMPLES[analysis].parts.items()
        for name in names
    ]
    channel.write([orjson.dumps({"files": listed, "options": EXAMPLES[analysis].options})])
