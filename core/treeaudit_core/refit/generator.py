"""NumPy's legacy generator, which scikit-learn draws from, at a low cost for each seed."""

import threading

import numpy as np

_per_thread = threading.local()


def seeded_generator(seed: int) -> np.random.RandomState:
    """RandomState(seed), until this thread's next call. A new one takes longer than a draw."""
    if not hasattr(_per_thread, "generator"):
        _per_thread.generator = np.random.RandomState()
    generator: np.random.RandomState = _per_thread.generator
    generator.seed(seed)
    return generator
