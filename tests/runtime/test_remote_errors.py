import errno

from stoker._runtime.workers.remote_errors import PickledError


def test_a_system_error_keeps_its_number_whatever_its_constructor_takes():
    class StoreError(OSError):
        def __init__(self, *, path):
            super().__init__(errno.EMFILE, "Too many open files", path)
            self.attempts = 3

    error = PickledError.from_error(StoreError(path="a.jpg")).unpickle()
    assert (type(error).__name__, error.errno, error.filename, error.attempts) == ("StoreError", 24, "a.jpg", 3)
