import subprocess
import sys

from tests.support.samples import ROOT

SCRIPT = """
import gc, warnings
from numba.core.dispatcher import Dispatcher
from treeaudit_service.execution.warm_up import warm_up

def compiled():
    kernels = [one for one in gc.get_objects() if isinstance(one, Dispatcher)]
    return {one.__name__: len(one.signatures) for one in kernels if "treeaudit" in one.__module__}

warm_up()
before = compiled()
import treeaudit_core
from tests.support import drawn
warnings.simplefilter("ignore")
for case in map(drawn.draw, range(16)):
    treeaudit_core.explanations(case.model, case.rows)
    treeaudit_core.stability([case.model, case.model], case.rows)
    treeaudit_core.audit(case.model, training=case.train.assign(y=case.y), n_refits=3)
assert len(before) > 8
print([name for name, count in compiled().items() if count != before[name]])
"""


def test_after_the_warm_up_no_request_compiles_anything():
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=ROOT, text=True) == "[]\n"
