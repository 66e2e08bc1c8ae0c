"""Folders, packages, static archives and standard input."""

import bz2
import gzip
import io
import lzma
import os
import random
import signal
import subprocess
import zipfile
from unittest import mock

from harness import TOOL, cubin, fatbin
from inputs import PACKAGES, InputTest, tar_of, zip_of, zstd_of


class Folders(InputTest):
    def test_each_file_once_in_a_stable_order_under_its_own_name(self):
        for name in ("d/z/lib.so.1", "d/b.txt"):
            self.write(name, self.code)
        (self.folder / "d/a.so").symlink_to("z/lib.so.1")
        (self.folder / "d/z/loop").symlink_to("..")
        (self.folder / "d/outside").symlink_to("../built.so")
        os.link(self.folder / "d/b.txt", self.folder / "d/c.txt")
        found = self.statuses("d", "d/z", "built.so")
        self.assertEqual(found, [("d/b.txt", "ok"), ("d/outside", "ok"), ("d/z/lib.so.1", "ok")])

    def test_what_is_no_file_is_reported_and_never_waited_for(self):
        self.write("d/lib.so", self.code)
        os.mkfifo(self.folder / "d/fifo")
        (self.folder / "d/dangling").symlink_to("nowhere")
        (self.folder / "d/device").symlink_to("/dev/zero")
        done = self.tool("check", "d", "--gpu", "A100")
        self.assertEqual(done.stderr.count("skipped"), 3)
        self.assertEqual(
            self.statuses("d/fifo", "/dev/zero", status=3),
            [("d/fifo", "unreadable"), ("/dev/zero", "unreadable")],
        )

    def test_an_unreadable_file_hides_no_other(self):
        self.write("d/lib.so", self.code)
        self.write("d/secret.so", self.code).chmod(0)
        self.write("d/shut/lib.so", self.code).parent.chmod(0)
        self.addCleanup((self.folder / "d/shut").chmod, 0o700)
        drop = ["setpriv", "--bounding-set", "-dac_override,-dac_read_search", TOOL]
        command = drop if os.getuid() == 0 else [TOOL]
        done = self.tool(*command[1:], "list", "d", program=command[0], status=3)
        self.assertEqual(done.stderr.count("Permission denied [unreadable]"), 2)
        self.assertIn("d/lib.so", done.stdout)

    def test_more_files_than_descriptors(self):
        for n in range(80):
            self.write(f"d/{n}.so", self.code)
        done = self.tool("--nofile=32", TOOL, "kernels", "d", program="prlimit")
        self.assertIn("160 kernels", done.stdout)

    def test_patterns(self):
        for name in ("d/tests/a.so", "d/lib/b.so", "d/lib/c.bin"):
            self.write(name, self.code)
        found = self.statuses("d", "--exclude", "tests/", "--include", "*.so")
        self.assertEqual(found, [("d/lib/b.so", "ok")])
        self.assertEqual(self.json("list", "d", "--exclude", "lib/*")["other_files"], 2)

    def test_static_archives(self):
        self.library(
            "a_member_with_a_long_name.o", fatbin(cubin(80)), section="__nv_relfatbin", flags=["-c"]
        )
        self.library("host.o", flags=["-c"])
        for flags, name in (("rc", "lib.a"), ("rcT", "thin.a")):
            self.tool(flags, name, "a_member_with_a_long_name.o", "host.o", program="ar")
        expected = [("lib.a!a_member_with_a_long_name.o", "ok"), ("lib.a!host.o", "no-gpu-code")]
        self.assertEqual(self.statuses("lib.a"), expected)
        self.assertIn("once it is linked", self.tool("lib.a", "--gpu", "A100").stdout)
        self.assertIn("thin archive", self.tool("list", "thin.a", status=3).stderr)

    def test_standard_input(self):
        for data, status in ((self.code, 0), (self.code[:-10], 3), (b"", 3)):
            self.tool(
                "check", "-", "-g", "A100", input=data, stdin=None, encoding=None, status=status
            )


@PACKAGES
class Packages(InputTest):
    def test_every_format_gives_what_its_folder_does(self):
        def contents(path):
            files = self.json("kernels", path, "--gpu", "A100")["files"]
            place = {"parents": None, "member": None, "package": None}
            return [{**file, **place, "path": file["path"].split("pkg/")[-1]} for file in files]

        for name, data in self.members.items():
            self.write(f"unpacked/{name}", data)
        tar = tar_of(self.members)
        self.env["LC_ALL"] = "C"
        for name, data in {
            "whl": zip_of(self.members),
            "zip of bzip2": zip_of(self.members, zipfile.ZIP_BZIP2),
            "tar": tar,
            "gz": gzip.compress(tar[:700]) + gzip.compress(tar[700:]),
            "bz2": bz2.compress(tar),
            "xz": lzma.compress(tar),
            "zst": zstd_of(tar),
            "conda": zip_of({"metadata.json": "{}", "x.tar.zst": zstd_of(tar)}, zipfile.ZIP_STORED),
            "docker": tar_of({"blobs/1": gzip.compress(tar_of({"a.whl": zip_of(self.members)}))}),
        }.items():
            with self.subTest(name):
                self.assertEqual(
                    contents(self.write("no-telling-name", data)), contents("unpacked")
                )

    def test_member_paths(self):
        self.tool("rc", "lib.a", "built.so", program="ar")
        inner = zip_of(
            {"lib/lib.a": (self.folder / "lib.a").read_bytes(), "k.gz": gzip.compress(self.code)}
        )
        self.write("p.tar", tar_of({"./x.whl": inner}))
        found = [path for path, _ in self.statuses("p.tar")]
        self.assertEqual(found, ["p.tar!x.whl!lib/lib.a!built.so", "p.tar!x.whl!k.gz"])
        self.assertEqual(len(self.statuses("p.tar", "--exclude", "x.whl!lib")), 1)

    def test_a_member_knows_its_packages_whatever_their_names_hold(self):
        inner = zip_of({"c!one.so": self.code, "c!two.so": self.code})
        self.write("a!x/p!.tar", tar_of({"b!.whl": inner}))
        first, _, alone = self.json("list", "a!x", "built.so")["files"]
        self.assertEqual(
            (first["parents"], first["member"]), (["a!x/p!.tar", "b!.whl"], "c!one.so")
        )
        self.assertEqual((alone["parents"], alone["member"]), ([], None))
        self.assertIn("Files in a!x/p!.tar!b!.whl!\n", self.tool("a!x").stdout)
        self.tool("extract", "a!x", "-o", "out", "--kind", "ptx")
        self.assertEqual(min(os.listdir(self.folder / "out")), "p_.tar.file0.0.1.compute_80.ptx")

    def test_what_cannot_be_unpacked_is_told_from_damage(self):
        whole = zip_of({"lib.so": self.code})
        central = whole.rindex(b"PK\1\2")
        for name, local_at, central_at, value in (("encrypted", 6, 8, 1), ("deflate64", 8, 10, 9)):
            with self.subTest(name):
                package = bytearray(whole)
                package[local_at] = package[central + central_at] = value
                self.write("p.whl", package)
                self.assertEqual(
                    self.statuses("p.whl", status=3), [("p.whl!lib.so", "unsupported")]
                )

    def test_a_cut_package_is_damaged(self):
        tar = tar_of(self.members)
        whole = [
            zip_of(self.members),
            gzip.compress(tar),
            bz2.compress(tar),
            lzma.compress(tar),
            zstd_of(tar),
        ]
        cuts = [data[:length] for data in whole for length in (12, len(data) // 2, len(data) - 1)]
        for number, data in enumerate([*cuts, tar[:1024], tar[:3000]]):
            with self.subTest(number):
                self.write("p", data)
                self.assertIn("damaged", dict(self.statuses("p", status=3)).values())

    def test_checksums_are_verified_and_one_bad_member_hides_no_other(self):
        package = zip_of(
            {"a.py": b"marker", "bad.so": self.code[:-9], **self.members}, zipfile.ZIP_STORED
        )
        self.write("p.whl", package.replace(b"marker", b"broken"))
        found = [status for _, status in self.statuses("p.whl", status=3)]
        self.assertEqual(found, ["damaged", "damaged", "ok", "ok"])
        self.write("p.tgz", gzip.compress(tar_of(self.members), 0).replace(b"pass", b"fail"))
        self.assertIn("its gzip data is corrupt", self.tool("list", "p.tgz", status=3).stderr)

    def test_large_members_give_the_same_on_any_number_of_threads(self):
        noise = random.Random(1).randbytes(1 << 20)
        large = self.code + noise * 20
        members = {"a.so": self.code, "large.so": large, "z.so": self.code + noise}
        package = zip_of(members)
        self.write("p.whl", package)
        outputs = {self.tool("kernels", "p.whl", "--json", "-j", jobs).stdout for jobs in "125"}
        self.assertEqual(len(outputs), 1)
        self.assertEqual(self.statuses("p.whl"), [(f"p.whl!{name}", "ok") for name in members])
        late = len(package) - (2 << 20)
        self.write("p.whl", package[:late] + bytes([package[late] ^ 1]) + package[late + 1 :])
        for jobs in "12":
            found = self.statuses("p.whl", "-j", jobs, status=3)
            self.assertEqual([status for _, status in found], ["ok", "damaged", "ok"])

    def test_without_isal_zlib_inflates(self):
        self.write("no-isal/libisal.so.2", self.library("empty.so").read_bytes())
        self.env["LD_LIBRARY_PATH"] = str(self.folder / "no-isal")
        package = zip_of({"a.so": self.code + bytes(1 << 20)})
        self.assertEqual(self.statuses(self.write("p", package))[0][1], "ok")
        crc = package.rindex(b"PK\1\2") + 16
        self.write("p", package[:crc] + bytes(4) + package[crc + 4 :])
        self.assertIn("checksum", self.tool("list", "p", status=3).stderr)

    def test_a_zip_with_wide_fields_and_a_comment(self):
        out = io.BytesIO()
        with mock.patch("zipfile.ZIP64_LIMIT", 10), zipfile.ZipFile(out, "w") as package:
            package.comment = b"a comment"
            for name in ("a.so", "b.so"):
                package.writestr(name, self.code, zipfile.ZIP_DEFLATED)
        self.assertIn(b"PK\6\6", out.getvalue())
        self.write("p", out.getvalue())
        self.assertEqual(self.statuses("p"), [("p!a.so", "ok"), ("p!b.so", "ok")])

    def test_a_corrupt_directory_is_not_an_empty_zip(self):
        package = zip_of(self.members)
        for damaged in (
            package.replace(b"PK\1\2", b"PK\1\3", 1),
            package[:-12] + b"\2" + package[-11:],
        ):
            self.write("p", damaged)
            self.assertEqual(self.statuses("p", status=3), [("p", "damaged")])

    def test_limits(self):
        nested = self.code
        for _ in range(9):
            nested = zip_of({"in": nested})
        self.write("deep", nested)
        self.assertIn("max-depth", self.tool("list", "deep", status=3).stderr)
        self.tool("list", "deep", "--max-depth", "9")
        self.write("bomb", zip_of({"zeros": bytes(3_000_000), "more": b"", "most": b""}))
        for option in (
            "max-total-size=1MB",
            "max-member-size=1MB",
            "max-entries=2",
            "max-name-length=4",
        ):
            done = self.tool("list", "bomb", f"--{option}", status=3)
            self.assertRegex(done.stderr, option.split("=")[0] + ".*over-limit")

    def test_no_name_decides_a_path(self):
        self.write("in/p.zip", zip_of({"../../evil.so": self.code, "/evil.so": self.code}))
        self.tool("extract", "in/p.zip", "-o", "in/out", "--kind", "cubin")
        names = sorted(os.listdir(self.folder / "in/out"))
        self.assertEqual(names, ["p.zip.file0.0.0.sm_80.cubin", "p.zip.file1.0.0.sm_80.cubin"])

    def test_nothing_is_left_in_the_temporary_folder_after_ctrl_c(self):
        temporary = self.folder / "tmp"
        temporary.mkdir()
        with subprocess.Popen(
            [TOOL, "list", "-"],
            stdin=subprocess.PIPE,
            env={**self.env, "TMPDIR": str(temporary)},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as tool:
            tool.stdin.write(bytes(1_000_000))  # more than a pipe holds, so it is being spooled
            tool.stdin.flush()
            held = [os.readlink(entry) for entry in os.scandir(f"/proc/{tool.pid}/fd")]
            self.assertTrue(any(link.startswith(str(temporary)) for link in held))
            tool.send_signal(signal.SIGINT)
            self.assertEqual(tool.wait(), -signal.SIGINT)
        self.assertEqual(os.listdir(temporary), [])

    def test_a_missing_temporary_folder_is_named(self):
        self.env["TMPDIR"] = "/no/such/folder"
        done = self.tool("list", self.write("p.whl", zip_of(self.members)), status=3)
        self.assertIn("/no/such/folder", done.stderr)
