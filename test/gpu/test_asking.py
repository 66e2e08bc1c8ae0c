"""Asking does not start CUDA, and numbers the GPUs as the driver does. It needs a real GPU."""

import os
import sys
import unittest

from harness import BUILD, IMAGES, ROOT, ToolTest, local_gpu

PRELUDE = f"""
import os, sys
from ctypes import *
sys.path.insert(0, {str(ROOT / "tools/python")!r})
import fatinspect
lib = CDLL("libfatinspect.so.1")
path = {bytes(IMAGES / "ptx_30_6.0.ptx")!r}
data = open(path, "rb").read()
"""
FORK = """
if not os.fork():
    cuda, context, module = CDLL("libcuda.so.1"), c_void_p(), c_void_p()
    os._exit(cuda.cuInit(0) or cuda.cuDevicePrimaryCtxRetain(byref(context), 0)
             or cuda.cuCtxSetCurrent(context) or cuda.cuModuleLoadData(byref(module), data))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
WAYS = (
    "lib.fatinspect_can_run(path, 0, None, None) & 1",
    "lib.fatinspect_ask(path, 0, None)",
    "lib.fatinspect_ask_memory(data, c_size_t(len(data)), 0, None)",
    "lib.fatinspect_ask_loaded(lib.fatinspect_ask, 0, None)",
    "fatinspect.local_devices()",
    "fatinspect.ask(data)",
    "fatinspect.choose_image([data])",
    "fatinspect.check(path).passed",
)
DEVICES = """
try:
    print([(d.number, d.name, d.target, d.driver_cuda) for d in fatinspect.local_devices()])
except fatinspect.Error as error:
    print(error.status)
"""
UUID = """
import uuid
cuda, raw = CDLL("libcuda.so.1"), create_string_buffer(16)
assert not cuda.cuInit(0) and not cuda.cuDeviceGetUuid_v2(raw, 0)
print("GPU-", uuid.UUID(bytes=raw.raw), sep="")
"""


@unittest.skipUnless(local_gpu(), "no GPU")
class Asking(ToolTest):
    def python(self, code, **variables):
        libraries = f"{BUILD}/lib:{os.environ.get('LD_LIBRARY_PATH', '')}"
        self.env = dict(os.environ, LD_LIBRARY_PATH=libraries, **variables)
        return self.tool("-c", PRELUDE + code, program=sys.executable).stdout.strip()

    def test_a_child_can_use_cuda_after_each_way_of_asking(self):
        for way in WAYS:
            with self.subTest(way):
                self.assertEqual(self.python(f"assert {way}" + FORK), "0")

    def test_it_cannot_once_cuda_is_started(self):
        self.assertEqual(self.python("lib.fatinspect_start_cuda(None)" + FORK), "3")

    def test_device_numbers_are_the_drivers(self):
        uuid = self.python(UUID)
        lists = (
            "",
            "0",
            "1",
            "-1",
            "0,1",
            "1,0",
            "0,-1",
            "0,0",
            " 0",
            "0 ",
            "0,",
            ",0",
            "00",
            "+0",
        )
        lists += ("all", "none", "NoDevFiles", uuid, uuid[:9], f"{uuid},0", "GPU-ffffffff", "GPU-")
        settings = [{"CUDA_VISIBLE_DEVICES": each} for each in lists]
        settings += [{"CUDA_DEVICE_ORDER": each} for each in ("PCI_BUS_ID", "FASTEST_FIRST", "x")]
        for variables in settings:
            with self.subTest(variables):
                drivers = self.python("lib.fatinspect_start_cuda(None)" + DEVICES, **variables)
                self.assertEqual(self.python(DEVICES, **variables), drivers)
