"""The files that XGBoost's and LightGBM's own save_model write, as MLflow's flavours do."""

import re
from collections.abc import Iterable
from typing import Any

from ...errors import damaged
from ...limits import Budget
from ..state import State

HEAD = 64  # bytes that tell the formats apart
_XGBOOST = re.compile(rb'\{(\s*"|L\x00{7}.)(learner|Config|Model)', re.DOTALL)
_LIGHTGBM = re.compile(rb"tree\r?\nversion=")


def is_booster(data: bytes | memoryview) -> bool:
    head = bytes(data[:HEAD])
    return bool(_XGBOOST.match(head) or _LIGHTGBM.match(head))


class BoosterFile(State):
    """Such a file, with the attributes that its library's Booster has in a .skops archive."""

    kind = "Booster"

    def __init__(self, data: bytes | memoryview, budget: Budget) -> None:
        self.data = data
        self._attributes: dict[str, Any]
        if data[:2] != b"{L":  # text becomes Python objects, whereas UBJSON is read in place
            budget.check_metadata("The booster", len(data))
        if data[:1] == b"{":
            self.module, self._attributes = "xgboost.core", {"handle": data}
            return
        try:
            text = str(data, "utf-8").replace("\r\n", "\n")
        except UnicodeDecodeError:
            raise damaged("The LightGBM model is not UTF-8 text") from None
        self.module = "lightgbm.basic"
        self._attributes = {"_handle": text, "best_iteration": 0, "params": {}}

    def keys(self) -> Iterable[str]:
        return self._attributes.keys()

    def __contains__(self, name: str) -> bool:
        return name in self._attributes

    def __getitem__(self, name: str) -> Any:
        return self._attributes[name]

    def peek(self, name: str) -> Any:
        return self._attributes[name]

    def revive(self) -> Any:
        raise ValueError("a booster is never loaded")
