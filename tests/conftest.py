import os

import pytest

# Tests run in parallel and fit tiny models, on which thread pools only get in each other's way.
os.environ.setdefault("OMP_NUM_THREADS", "1")
pytest.register_assert_rewrite("tests.support")
