"""numba's settings for loops that neither allocate nor divide by zero."""

from typing import Any

from numba import njit

#: These loops pass many arrays to each other, and counting references to them would cost more than the work.
UNCHECKED: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}

#: Compiles and caches a loop. Other threads can run beside it.
kernel: Any = njit(cache=True, nogil=True, **UNCHECKED)
