"""For the programs that the tests trace: the calls that the CUDA runtime would make."""

import ctypes as c

driver = c.CDLL("libcuda.so.1")


def entry_point(name):
    """As the runtime finds the driver's functions."""
    address = c.c_void_p()
    assert driver.cuGetProcAddress_v2(name.encode(), c.byref(address), 13000, 0, None) == 0
    return c.CFUNCTYPE(c.c_int)(address.value)


def look_up(path, name="probe", record="record0"):
    """A kernel of a library from TraceTest.registered(); a null handle if that fails."""
    library, kernel = c.c_void_p(), c.c_void_p()
    entry_point("cuLibraryLoadData")(c.byref(library), c.CDLL(f"./{path}")[record])
    entry_point("cuLibraryGetKernel")(c.byref(kernel), library, name.encode())
    return kernel


def load(how, code, name="probe"):
    """The same through a module. `how` is the driver's function."""
    module, kernel = c.c_void_p(), c.c_void_p()
    if driver[how](c.byref(module), code) == 0:
        driver.cuModuleGetFunction(c.byref(kernel), module, name.encode())
    return kernel


def launch(kernel, times=1, threads=1):
    """Like the runtime, it does not launch a kernel whose look-up has failed."""
    function = entry_point("cuLaunchKernel")
    arguments = (kernel, 1, 1, 1, threads, 1, 1, 0, None, None, c.c_void_p(11))
    return [function(*arguments) for _ in range(times if kernel else 0)]
