"""Replaces the shim's system calls with Python functions."""

import ctypes
from contextlib import contextmanager

from flopcal.harness.perf._shim import ffi, lib

DISABLED, INHERIT, PINNED, EXCLUDE_USER, EXCLUDE_KERNEL = (1 << bit for bit in (0, 1, 2, 4, 5))


class Attr(ctypes.Structure):
    """struct perf_event_attr, as perf_event_open(2) gives it, up to bp_len."""

    _fields_ = (
        ("type", ctypes.c_uint32),
        ("size", ctypes.c_uint32),
        ("config", ctypes.c_uint64),
        ("sample_period", ctypes.c_uint64),
        ("sample_type", ctypes.c_uint64),
        ("read_format", ctypes.c_uint64),
        ("flags", ctypes.c_uint64),
        ("wakeup_events", ctypes.c_uint32),
        ("bp_type", ctypes.c_uint32),
        ("bp_addr", ctypes.c_uint64),
        ("bp_len", ctypes.c_uint64),
    )

    @classmethod
    def at(cls, pointer):
        """Read as many bytes as the caller says there are, as the kernel does."""
        size = ffi.cast("uint32_t *", pointer)[1]
        return cls.from_buffer_copy(ffi.buffer(pointer, size)[:].ljust(ctypes.sizeof(cls), b"\0"))


@contextmanager
def replaced_calls(**functions):
    """An OSError becomes -1 and errno. Any other exception is raised when the block ends."""
    surprises = []

    def as_callback(name, function):
        def call(*arguments):
            try:
                return function(*arguments)
            except OSError as error:
                ffi.errno = error.errno
                return -1

        kind = ffi.typeof(getattr(lib.perf_calls, name))
        return ffi.callback(kind, call, error=-1, onerror=lambda _, error, __: surprises.append(error))

    originals = {name: getattr(lib.perf_calls, name) for name in functions}
    callbacks = {name: as_callback(name, function) for name, function in functions.items()}
    try:
        for name, callback in callbacks.items():
            setattr(lib.perf_calls, name, callback)
        yield
    finally:
        for name, original in originals.items():
            setattr(lib.perf_calls, name, original)
    if surprises:
        raise surprises[0]
