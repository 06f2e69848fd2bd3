"""A service's memory while it works. It is sampled, since workers come and go."""

import contextlib
import threading

import psutil


def memory(service):
    """The bytes of all the service's processes. A page that several share counts once."""
    total = 0
    for member in service.family():
        with contextlib.suppress(psutil.NoSuchProcess):
            total += member.memory_full_info().pss
    return total


@contextlib.contextmanager
def sampled_memory(service, interval):
    """A list of readings that grows every ``interval`` seconds. The first is taken at once."""
    readings, is_done = [memory(service)], threading.Event()

    def watch():
        while not is_done.wait(interval):
            readings.append(memory(service))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield readings
    finally:
        is_done.set()
