"""Fail if something held a library back, since the tests would then pass on the old one."""

import sys
from importlib.metadata import version

from packaging.version import Version

AT_LEAST = {"Python": "3.13", "scikit-learn": "1.10", "xgboost": "3.4", "lightgbm": "4.7"}


def installed(name: str) -> str:
    if name == "Python":
        return sys.version.split()[0]
    return version("xgboost-cpu" if name == "xgboost" and sys.platform != "darwin" else name)


for name, least in AT_LEAST.items():
    if Version(installed(name)) < Version(least):
        sys.exit(f"These tests need {name} {least} or later, but found {installed(name)}.")
print("Testing with", ", ".join(f"{name} {installed(name)}" for name in AT_LEAST))
