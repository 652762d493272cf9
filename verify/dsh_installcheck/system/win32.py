"""The few calls of Windows that the standard library lacks: named events, and job objects."""

import ctypes
import sys
from ctypes import wintypes

assert sys.platform == "win32"

SYNCHRONIZE, PROCESS_SET_QUOTA, PROCESS_TERMINATE = 0x100000, 0x100, 0x1
ERROR_FILE_NOT_FOUND, ERROR_ALREADY_EXISTS = 2, 183
JOB_PROCESS_IDS, JOB_EXTENDED_LIMITS, KILL_ON_JOB_CLOSE = 3, 9, 0x2000
MOST_PROCESSES = 4096

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
for _name in ("CreateEventW", "OpenEventW", "CreateJobObjectW", "OpenProcess"):
    getattr(_kernel, _name).restype = wintypes.HANDLE


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("active_processes", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
        ("io", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


class _ProcessIds(ctypes.Structure):
    _fields_ = (("assigned", wintypes.DWORD), ("listed", wintypes.DWORD), ("ids", ctypes.c_size_t * MOST_PROCESSES))


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


def close(handle: int) -> None:
    _kernel.CloseHandle(wintypes.HANDLE(handle))


def create_event(name: str) -> tuple[int, bool]:
    """Create a named event, and return its handle and whether it existed. It lasts while any process has a handle."""
    ctypes.set_last_error(0)
    handle = _checked(_kernel.CreateEventW(None, True, False, name))
    return handle, ctypes.get_last_error() == ERROR_ALREADY_EXISTS


def event_exists(name: str) -> bool:
    if handle := _kernel.OpenEventW(SYNCHRONIZE, False, name):
        close(handle)
    # Opening another user's event is refused, which also shows that it exists.
    return bool(handle) or ctypes.get_last_error() != ERROR_FILE_NOT_FOUND


def create_job() -> int:
    """Create a job object. Its processes end when its handle is closed, as happens when this process dies."""
    job, limits = _checked(_kernel.CreateJobObjectW(None, None)), _Limits(flags=KILL_ON_JOB_CLOSE)
    size = ctypes.sizeof(limits)
    _checked(_kernel.SetInformationJobObject(wintypes.HANDLE(job), JOB_EXTENDED_LIMITS, ctypes.byref(limits), size))
    return job


def assign(job: int, pid: int) -> None:
    process = _checked(_kernel.OpenProcess(PROCESS_SET_QUOTA | PROCESS_TERMINATE, False, pid))
    try:
        _checked(_kernel.AssignProcessToJobObject(wintypes.HANDLE(job), wintypes.HANDLE(process)))
    finally:
        close(process)


def members(job: int) -> list[int]:
    found = _ProcessIds()
    _kernel.QueryInformationJobObject(
        wintypes.HANDLE(job), JOB_PROCESS_IDS, ctypes.byref(found), ctypes.sizeof(found), None
    )
    return list(found.ids[: found.listed])


def short_name(path: str) -> str:
    """Return the 8.3 form of a path, or the path itself if the volume keeps no short names."""
    buffer = ctypes.create_unicode_buffer(32768)
    return buffer.value if _kernel.GetShortPathNameW(path, buffer, len(buffer)) else path
