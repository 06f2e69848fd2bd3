"""Looking things up in an audit's report."""

from treeaudit_core.reports.paths import metric_at


def value_at(report, path):
    """The number at a path that has no `*`. None if this report lacks it."""
    return metric_at(path).read(report)[0].value
