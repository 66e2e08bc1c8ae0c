"""The commands to paste, and the text for a bug report."""

import fcntl
import os
import platform
import pty
import re
import struct
import subprocess
import termios
import unittest

from harness import BUILD
from installations import SITE, DoctorTest, code


def command_in(report):
    found = re.search("`(.*?)`", report["findings"][0]["remedy"])
    return found and found[1]


class Commands(DoctorTest):
    @unittest.skipUnless(platform.machine() == "x86_64", "the table is for x86-64")
    def test_the_build_of_torch_that_suits_the_gpu_and_the_driver(self):
        for version, arch, toolkit, gpu, wanted, index in [
            ("2.7.0", 90, 126, "RTX 5090@570", "torch==2.7.0", "cu128"),
            ("2.4.1+cu121", 90, 121, "RTX 5090", "'torch==2.7.*'", "cu128"),
            ("2.9.1", 80, 128, "GTX 1080@580", "torch==2.9.1", "cu126"),
            ("2.16.0", 80, 129, "V100@580", "'torch==2.14.*'", "cu126"),
            ("2.9.1", 80, 128, "A100@470", "'torch==2.7.*'", "cu118"),
            ("2.2.1", 80, 121, "K80", None, None),
        ]:
            with self.subTest(gpu):
                subprocess.run(["rm", "-rf", self.folder / SITE], check=True)
                self.torch(code(arch, toolkit=toolkit), version=version)
                expected = wanted and (
                    f"pip install --force-reinstall {wanted} "
                    f"--index-url https://download.pytorch.org/whl/{index}"
                )
                self.assertEqual(command_in(self.doctor("env", "--gpu", gpu, status=1)), expected)

    def test_a_damaged_build_is_replaced_by_the_same_build(self):
        for version, options in [
            ("2.7.0", ""),
            ("2.7.0+cu118", "--index-url https://download.pytorch.org/whl/cu118 "),
            ("2.7.0+git1234", ""),
        ]:
            with self.subTest(version):
                subprocess.run(["rm", "-rf", self.folder / SITE], check=True)
                os.truncate(self.torch(code(80), version=version), 200)
                command = command_in(self.doctor("env", "--gpu", "A100", status=3))
                expected = f"pip install --force-reinstall --no-deps {options}torch=={version}"
                self.assertEqual(command.replace("'", ""), expected)

    def test_the_installer_is_the_one_that_made_the_environment(self):
        needs = ["libcublas.so.12", "libcudnn.so.8"]
        path = self.shared(f"{SITE}/ops.so", code(80, toolkit=124), needs=needs)
        wheels = "nvidia-cublas-cu12 'nvidia-cudnn-cu12==8.*'"
        for installer, expected in [
            ("pip", f"pip install {wheels}"),
            ("uv", f"uv pip install {wheels}"),
            ("conda", "conda install libcublas 'cudnn==8.*' cuda-version=12"),
        ]:
            self.wheel("ops-1", path, installer=installer)
            self.assertEqual(command_in(self.doctor("env", "--gpu", "A100", status=1)), expected)

    def test_no_build_is_offered_for_a_cuda_that_lacks_the_gpu(self):
        self.wheel("nvidia_cublas-13.0.0", self.shared(f"{SITE}/nvidia/libcublas.so.13"))
        self.wheel("ops-1", self.shared(f"{SITE}/ops.so", code(70, 80), needs=["libcublas.so.12"]))
        for gpu, is_offered in ("A100", True), ("V100", False):
            remedy = self.doctor("env", "--gpu", gpu, status=1)["findings"][0]["remedy"]
            self.assertEqual("a build of ops for CUDA 13" in remedy, is_offered)

    def test_a_folders_name_stays_one_word_of_a_command(self):
        copy = self.shared(f"{SITE}/it's $(touch ran); x/libcufft.so.77")
        error = "libcufft.so.77: cannot open shared object file"
        command = command_in(self.doctor("env", "--gpu", "A100", "--error", error, status=1))
        script = f'{command}; printf %s "$LD_LIBRARY_PATH"'
        value = subprocess.check_output(["/bin/sh", "-c", script], cwd=self.folder, text=True)
        self.assertEqual(value, str(copy.parent))

    def test_a_terminal_does_not_break_a_command(self):
        copy = self.shared(f"{SITE}/{'long ' * 20}/libcufft.so.77")
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        error = "libcufft.so.77: cannot open shared object file"
        command = [BUILD / "tools/fatinspect", "doctor", "env", "-gA100", "--error", error]
        subprocess.run(command, stdout=theirs, env=self.env | {"TERM": "xterm"}, cwd=self.folder)
        text = os.read(ours, 4096).decode()
        self.assertIn(f"Run\r\n          `export LD_LIBRARY_PATH='{copy.parent}'`.\r\n", text)


class BugReport(DoctorTest):
    def test_it_has_the_facts_and_nothing_private(self):
        self.env.update(HOME=str(self.folder), USER="jdoe")
        self.torch(code(70), needs=["libcublas.so.12"])
        self.wheel("nvidia_cublas_cu12-12.1.3", self.shared(f"{SITE}/nvidia/libcublas.so.12"))
        error = 'File "/home/other/a.py"\n/scratch/jdoe/x\n```\n<b>\x1b[2J\nCUDA error 209'
        args = ("doctor", "env", "--gpu", "A100@535", "--error", error, "--markdown")
        self.assertIn("Cause:", self.tool(*args, "report.md", status=1).stdout)
        text = (self.folder / "report.md").read_text()
        self.assertEqual(self.tool(*args, "-", status=1).stdout, text)
        for fact in "Examined: ~/env", "driver 535", "torch 1.9.0", "nvidia-cublas-cu12 12.1.3":
            self.assertIn(fact, text)
        self.assertIn('    File "~/a.py"\n    /scratch/USER/x\n    ```\n    <b>\\x1b', text)
        self.assertNotRegex(text, f"jdoe|other|{self.folder}")
