"""Connects the tap to measuring back ends, which it knows only by the address of a C table (meter.h)."""

import threading
from contextlib import AbstractContextManager

from flopcal.counting.tap import _tap
from flopcal.errors import InputError

_lock = threading.RLock()
_addresses = [0] * _tap.MAX_METERS
_users = [0] * _tap.MAX_METERS


def connect(address: int) -> int:
    """Have this meter paused around all our bookkeeping, until as many `disconnect`s. Returns its slot."""
    if type(address) is not int or not 0 < address < 2**64:
        raise InputError(f"a meter is the address of a flopcal_meter, not {address!r}")
    with _lock:
        if address not in _addresses and 0 not in _addresses:
            raise InputError(f"at most {len(_addresses)} meters can be connected at once")
        slot = _addresses.index(address if address in _addresses else 0)
        _addresses[slot] = address
        _users[slot] += 1
        _tap.set_meter(slot, address)
        return slot


def disconnect(address: int) -> None:
    with _lock:
        slot = _addresses.index(address)
        _users[slot] -= 1
        if not _users[slot]:
            _addresses[slot] = 0
            _tap.set_meter(slot, 0)


def paused() -> AbstractContextManager[None]:
    """A block in which this thread is neither measured nor counted."""
    return _tap.Paused()
