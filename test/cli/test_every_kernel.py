"""Answers use all the code, not a sample: toolkits, missing kernels, stubs and long names."""

import fcntl
import os
import pty
import struct
import termios
import unittest

from harness import IMAGES, ROOT, ToolTest, cubin, entry, fatbin, image, ptx

DEMANGLES = unittest.skipIf(os.environ["FATINSPECT_DEMANGLE"] == "false", "no demangler")


def new_cubin(release=b"13.0"):
    """An sm_90 cubin whose toolkit stands only in a note, far from its start."""
    payload = image("cubin_90_130@none.fatbin")[80:]
    return entry(2, 90, (1, 8), payload.replace(b"release 13.0", b"release " + release))


class Toolkits(ToolTest):
    def test_one_newer_among_many(self):
        self.write("k", fatbin(cubin(80, 114)) * 100 + fatbin(cubin(80, 124)))
        self.tool("check", "k", "--gpu", "A100", "--driver", "470", status=1)
        self.tool("check", "k", "--max-driver", "470", status=1)
        self.assertIn("built with CUDA 12.4", self.tool("k").stdout)

    def test_one_newer_among_many_that_must_be_decoded(self):
        self.write("k", fatbin(new_cubin()) * 100 + fatbin(new_cubin(b"14.0")))
        for command in ([], ["list"]):
            found = self.json(*command, "k", "--gpu", "H100", "--driver", "580")["files"][0]
            self.assertEqual(found["verdicts"][0]["reason"], "toolkit-too-new")
        self.tool("check", "k", "--max-driver", "580", status=1)
        (verdict,) = self.json("list", "k", "--gpu", "H100")["files"][0]["verdicts"]
        self.assertEqual((verdict["oldest_cuda"], verdict["oldest_is_exact"]), ("14.0", True))

    def test_the_summary_says_when_it_has_not_read_every_cubin(self):
        for count, options, toolkit, exact in [
            (16, [], "14.0", True),
            (17, [], "13.0", False),
            (17, ["--deep"], "14.0", True),
        ]:
            with self.subTest(count=count, options=options):
                self.write("k", fatbin(new_cubin()) * (count - 1) + fatbin(new_cubin(b"14.0")))
                (file,) = self.json("k", "--gpu", "H100", *options)["files"]
                self.assertEqual((file["toolkit"], file["toolkit_is_exact"]), (toolkit, exact))
                for part in (file["verdicts"][0], file["summary"]):
                    self.assertEqual(
                        (part["oldest_cuda"], part["oldest_is_exact"]), (toolkit, exact)
                    )
                text = self.tool("k", "--gpu", "H100", *options).stdout
                self.assertEqual("Not every cubin was read" not in text, exact)
                self.assertEqual("from driver 580" in text, not exact)


class MissingKernels(ToolTest):
    def findings(self, *args, **options):
        found = self.json(*args, **options)["findings"]
        return [(f["severity"], f["code"], f.get("kernels")) for f in found if f["code"] != "jit"]

    def test_every_command_sees_one(self):
        many = [f"k{n}" for n in range(5000)]
        code = fatbin(ptx(80, kernels=many), ptx(90, kernels=[*many, "lonely"]))
        self.library("env/lib/k.so", code)
        gpu = ("env", "--gpu", "A100")
        self.assertIn("lonely\n1 failing kernel", self.tool("kernels", *gpu, "--failing").stdout)
        self.assertIn("Single kernels were not compared", self.tool(*gpu).stdout)
        for command in ("check", "doctor"):
            self.assertEqual(
                self.findings(command, *gpu), [("warning", "kernel-missing", ["lonely"])]
            )
        self.assertEqual(
            self.findings("check", *gpu, "--deep", status=1),
            [("error", "kernel-missing", ["lonely"])],
        )

    def test_large_ptx_is_read_unless_a_cubin_was_compiled_from_it(self):
        def padded(arch, size):
            text = ptx(arch, kernels=["probe", "extra"])[64:].rstrip(b"\0")
            return entry(1, arch, (7, 0), text.ljust(size - 1) + b"\0")

        from_other_ptx = bytearray(cubin(90))
        from_other_ptx[64 + 50] = 80
        limit = 128 * 1024
        for images, options, unread in [
            ([cubin(90), padded(90, limit)], [], 0),
            ([cubin(90), padded(90, limit + 8)], [], 1),
            ([cubin(90), padded(90, limit + 8)], ["--deep"], 0),
            ([cubin(90), padded(80, limit + 8)], [], 0),
            ([from_other_ptx, padded(90, limit + 8)], [], 0),
        ]:
            command = (
                "kernels",
                self.write("k", fatbin(*images)),
                "-g",
                "H100",
                "--failing",
                *options,
            )
            self.assertEqual(self.json(*command)["unread_ptx"], unread)
            text = self.tool(*command).stdout
            self.assertEqual(("extra" not in text, "Not read: 1 PTX" in text), (unread, unread))

    def test_more_than_64_images_are_not_all_compared(self):
        for count, expected in ((64, "kernel-missing"), (65, "not-compared")):
            self.write("k", fatbin(*[cubin(80)] * (count - 1), ptx(90, kernels=["late"])))
            self.assertEqual(
                [code for _, code, _ in self.findings("check", "k", "-g", "A100")], [expected]
            )
            self.assertEqual(
                self.json("kernels", "k", "-g", "A100")["uncompared_fatbins"], count - 64
            )
            self.assertEqual(
                "more than 64" in self.tool("kernels", "k", "-g", "A100").stdout, count > 64
            )

    def test_large_parameters_fail_driver_525(self):
        path = ROOT / "cubin/images/resources_90_abi7.cubin"
        (finding,) = self.findings("check", path, "--gpu", "H100", "--driver", "525", status=1)
        self.assertEqual(finding[:2], ("error", "parameters-too-large"))
        self.tool("check", path, "--gpu", "H100", "--driver", "530")
        self.tool("check", path, "--max-driver", "525", status=1)
        self.tool("check", path, "--max-driver", "530")
        self.tool("check", IMAGES / "cubin_90_124.cubin", "--max-driver", "525")


class Stubs(ToolTest):
    def test_one_that_traps_needs_no_other_arch(self):
        self.tool(
            "check",
            self.write("k", fatbin(ptx(52, body="trap;"))),
            "-g",
            "A100",
            "--no-stubs",
            status=1,
        )
        self.tool(
            "check", self.write("k", fatbin(ptx(52, body="@%p trap;"))), "-g", "A100", "--no-stubs"
        )

    def test_dropping_an_arch_can_make_stubs(self):
        for body in ("trap;", ""):
            self.write("both", fatbin(ptx(80, body=body), ptx(89)))
            self.write("less", fatbin(ptx(80, body=body)))
            rows = self.json("size", "both", "--by", "arch")["by_arch"]
            self.assertIn("makes stubs of 1 kernel on sm_89", rows[1]["note"])
            (lost, *_) = self.json("diff", "both", "less", "-g", "A100,L4", status=1)["findings"]
            self.assertEqual(lost["message"], "It lost 1 working kernel on sm_89.")


@DEMANGLES
class LongNames(ToolTest):
    TAGS = [f"Tag{n:03}{'x' * 30}" for n in range(40)]

    def name(self, middle, last):
        tags = [*self.TAGS[:20], middle, *self.TAGS[20:], last]
        return f"_Z3bigIJ{''.join(f'{len(tag)}{tag}' for tag in tags)}EEvv"

    def test_they_are_demangled(self):
        self.write("k", fatbin(ptx(80, kernels=[self.name("half", "rows")])))
        self.assertIn(f"big<{', '.join(self.TAGS[:20])}, half, ", self.tool("kernels", "k").stdout)

    def test_a_terminal_shows_what_tells_them_apart(self):
        pairs = [(kind, order) for kind in ("bfloat", "half") for order in ("columns", "rows")]
        self.write("k", fatbin(ptx(80, kernels=[self.name(*pair) for pair in pairs])))
        reader, terminal = pty.openpty()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, terminal)
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 120, 0, 0))
        self.tool("kernels", "k", stdout=terminal)
        text = ""
        while "4 kernels" not in text:
            text += os.read(reader, 4096).decode()
        rows = [line for line in text.splitlines() if "big<" in line]
        self.assertLessEqual(max(map(len, rows)), 120)
        for kind, order in pairs:
            self.assertEqual(sum(f"...{kind}," in row and f"...{order}>" in row for row in rows), 1)


class OtherMakers(ToolTest):
    def test_other_gpu_code_is_named_and_not_judged(self):
        for maker, section in (("AMD", ".hip_fatbin"), ("SYCL", "__CLANG_OFFLOAD_BUNDLE__sycl_x")):
            self.library("d/other.so", b"__CLANG_OFFLOAD_BUNDLE__", section=section)
            (file,) = self.json("d/other.so")["files"]
            self.assertEqual((file["status"], file["other_gpu_code"]), ("no-gpu-code", maker))
            self.library("d/host.so")
            for command, status in (
                (["d/other.so"], 0),
                (["d"], 0),
                (["list", "d"], 0),
                (["check", "d"], 4),
                (["diff", "d", "d"], 4),
                (["size", "d"], 0),
                (["slim", "d", "--gpu", "H100", "--dry-run"], 0),
                (["slim", "d/other.so", "--gpu", "H100", "--dry-run"], 0),
                (["doctor", "d", "--gpu", "H100"], 0),
            ):
                self.assertIn(f"{maker} code", self.tool(*command, status=status).stdout, command)
        self.assertNotIn("SYCL", self.tool("d/host.so").stdout)
