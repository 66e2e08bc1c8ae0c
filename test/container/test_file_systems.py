"""RPM, cpio, SquashFS and SIF, as their own tools write them."""

import os
import random
import subprocess

from containers import SQUASHFS, needs
from harness import cubin, fatbin
from inputs import PACKAGES, InputTest

SPEC = """
Name: k
Version: 1
Release: 1
Summary: k
License: none
AutoReqProv: no
%%global __os_install_post %%{nil}
%%global _build_id_links none
%%description
%%install
cp -a %s/. %%{buildroot}
%%files
/opt
"""


class FileSystemTest(InputTest):
    def setUp(self):
        super().setUp()
        noise = random.Random(1).randbytes(30000)
        large = self.library("root/opt/large.so", *[fatbin(cubin(80))] * 40).read_bytes()
        self.write("root/opt/large.so", large + noise + bytes(50000) + noise)
        self.write("root/opt/notes.txt", "text")
        os.link(self.write("root/opt/lib/libk.so.1", self.old), self.folder / "root/opt/same.so")
        (self.folder / "root/opt/libk.so").symlink_to("lib/libk.so.1")

    def shell(self, command):
        done = subprocess.run(command, shell=True, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)

    def contents(self, path):
        report = self.json("check", path, "--gpu", "A100", "--deep", status=1)
        return sorted((file["size"], file["status"], file["fatbins"]) for file in report["files"])

    def assert_cuts_are_damage(self, name, end=None):
        whole = (self.folder / name).read_bytes()[:end]
        for size in 50, 200, len(whole) // 2, len(whole) - 20:
            self.write(f"cut/{name}", whole[:size])
            self.assertIn((f"cut/{name}", "damaged"), self.statuses("cut", status=3), size)


@PACKAGES
class Packages(FileSystemTest):
    @needs("rpmbuild")
    def test_rpm_with_each_compressor(self):
        self.write("k.spec", SPEC % (self.folder / "root"))
        for payload in "w9.gzdio", "w2.xzdio", "w3.zstdio", "w9.bzdio":
            with self.subTest(payload):
                macros = f"_topdir {self.folder}/rpm", f"_binary_payload {payload}"
                defines = " ".join(f"-D '{macro}'" for macro in macros)
                self.shell(f"rpmbuild -bb {defines} k.spec && mv rpm/RPMS/*/*.rpm k.rpm")
                self.assertEqual(self.contents("k.rpm"), self.contents("root"))
                self.assert_cuts_are_damage("k.rpm")
        self.write("d/good.so", self.code)
        self.shell("mv k.rpm d")
        self.tool("check", "d", "--gpu", "A100", status=1)

    @needs("cpio")
    def test_cpio(self):
        self.shell("cd root && find . | cpio -o -H newc > ../k.cpio")
        self.assertEqual(self.contents("k.cpio"), self.contents("root"))
        whole = (self.folder / "k.cpio").read_bytes()
        self.assert_cuts_are_damage("k.cpio", whole.index(b"TRAILER"))
        at = whole.rindex(b"070701", 0, whole.index(b"opt/large.so"))
        self.write("spoilt.cpio", whole[:at] + b"x" + whole[at + 1 :])
        self.assertIn(("spoilt.cpio", "damaged"), self.statuses("spoilt.cpio", status=3))

    @needs("cpio")
    def test_a_file_of_a_cpio_is_found_by_any_of_its_names(self):
        self.write("d/a.so", self.code)
        self.shell("cd d; ln a.so m.so; ln a.so z.so; ls | cpio -o -H newc > ../k.cpio")
        for name in "a.so", "m.so", "z.so":
            self.assertEqual(len(self.json("list", "k.cpio", "--include", name)["files"]), 1)
        (file,) = self.json("list", "k.cpio", "--exclude", "z.so")["files"]  # which has the bytes
        self.assertNotIn("z.so", file["path"])


@SQUASHFS
@needs("mksquashfs")
class Squashfs(FileSystemTest):
    def squash(self, options=""):
        self.shell(f"mksquashfs root k.sqsh -noappend -nopad {options}")

    def sif(self, *partitions):
        """Each partition is its file system and its role, as siftool numbers them."""
        self.squash()
        self.shell("rm -f k.sif && siftool new k.sif")
        for system, role in partitions:
            kind = f"--datatype 4 --partfs {system} --parttype {role} --partarch 2"
            self.shell(f"siftool add k.sif k.sqsh {kind}")

    def test_each_compressor_and_way_of_storing(self):
        for index in range(600):  # so that a folder needs several headers, and an index
            self.write(f"root/many/{'n' * 30}{index}", "x")
        for options in (
            "-comp gzip",
            "-comp zstd -b 4096",
            "-comp xz -b 8192 -always-use-fragments",
            "-comp lz4 -b 4096 -no-fragments",
            "-noI -noD -noF -b 1M",
        ):
            with self.subTest(options):
                self.squash(options)
                self.assertEqual(self.contents("k.sqsh"), self.contents("root"))
        self.assertEqual(self.statuses("k.sqsh")[0], ("k.sqsh!/opt/large.so", "ok"))

    def test_an_appimage_is_read_or_refused(self):
        self.squash()
        program = self.library("runtime", flags=("-shared", "-s")).read_bytes()
        files = (self.folder / "k.sqsh").read_bytes()
        self.write("d/k.AppImage", program[:8] + b"AI\2" + program[11:] + files)
        self.assertEqual(self.contents("d"), self.contents("root"))
        self.tool("doctor", "d/k.AppImage", "--gpu", "A100", status=1)
        self.assertIn(
            "archives and container images inside", self.tool("doctor", "d", "-gA100").stdout
        )
        self.tool("slim", "d", "--gpu", "H100", "-o", "out")
        self.assertEqual(self.contents("out"), self.contents("root"))
        for data, words in (
            (program + files, "followed by a SquashFS"),
            (program[:8] + b"AI\1" + program[11:] + files, "type 1"),
            (program[:8] + b"AI\2" + program[11:], "cut short"),
        ):
            self.write("d/k.AppImage", data)
            self.assertIn(words, self.tool("check", "d", "-gA100", status=3).stderr)

    def test_it_needs_no_temporary_file(self):
        self.squash()
        self.env["TMPDIR"] = "/nowhere"
        self.assertEqual(self.contents("k.sqsh"), self.contents("root"))
        self.tool("doctor", "k.sqsh", "--gpu", "A100", status=1)

    def test_damage(self):
        self.squash("-b 4096")
        self.assert_cuts_are_damage("k.sqsh")
        whole = (self.folder / "k.sqsh").read_bytes()
        self.write("k.sqsh", whole[:110] + bytes(20) + whole[130:])
        statuses = dict(self.statuses("k.sqsh", status=3))
        self.assertEqual(sorted(statuses.values()), ["damaged", "ok"])

    def test_limits(self):
        self.squash()
        for flag, value in ("entries", "4"), ("total-size", "20kB"), ("member-size", "20kB"):
            stderr = self.tool("list", "k.sqsh", f"--max-{flag}", value, status=3).stderr
            self.assertIn(f"max-{flag}", stderr)

    @needs("siftool")
    def test_sif(self):
        self.sif((1, 3), (1, 2))
        self.assertEqual(self.contents("k.sif"), self.contents("root"))
        self.assertIn("other partitions", self.json("list", "k.sif")["warnings"][0])
        self.assert_cuts_are_damage("k.sif")
        for partitions, words in ([(1, 2), (2, 4)], "overlay"), ([(5, 2)], "encrypted"):
            self.sif(*partitions)
            self.assertIn(words, self.tool("list", "k.sif", status=3).stderr)

    @needs("siftool")
    def test_doctor_takes_the_variables_of_a_sif_from_its_scripts(self):
        needed = "-Wl,--no-as-needed", "root/cuda/libcudart.so.12"
        self.library(needed[1], flags=("-shared", "-Wl,-soname,libcudart.so.12"))
        self.library("root/opt/user.so", fatbin(cubin(80)), flags=("-shared", *needed))

        def missing(script):
            self.write("root/.singularity.d/env/10-docker.sh", 'export TOP="${TOP:-"/cuda"}"\n')
            self.write("root/.singularity.d/env/90-environment.sh", script)
            self.sif((1, 2))
            report = self.json("doctor", "k.sif", "--gpu", "A100", status=1)
            notes = [fact["note"] or "" for fact in report["facts"]]
            found = [it["severity"] for it in report["findings"] if it["code"] == "missing-library"]
            return found, any("Only running the scripts" in note for note in notes)

        self.write("root/etc/ld.so.conf", "/cuda\n")  # which nothing reads, without ldconfig
        fails, works, may_work = (["error"], False), ([], False), (["warning"], True)
        for script, expected in [
            ("#!/bin/sh\n", fails),
            (" export LD_LIBRARY_PATH=$TOP${X:+:$X} # x\n", works),
            ("A='$TOP'; export LD_LIBRARY_PATH=\"$A\"\n", fails),
            ("LD_LIBRARY_PATH=/cuda", fails),
            ("LD_LIBRARY_PATH=/cuda; export LD_LIBRARY_PATH", works),
            ("set -a\nLD_LIBRARY_PATH=/cuda", works),
            ("export LD_LIBRARY_PATH=/cuda\nunset LD_LIBRARY_PATH", fails),
            ("cat <<END >/x\nexport LD_LIBRARY_PATH=/cuda\nEND\n", fails),
            ("cat <<END\ndon't\nEND\nexport LD_LIBRARY_PATH=/cuda", works),
            ('if [ "$(id)" ]; then echo; fi; export LD_LIBRARY_PATH=/cuda', works),
            ('if [ -n "$X" ]; then\n export LD_LIBRARY_PATH=/cuda\nfi', may_work),
            ("[ -d /x ] && export LD_LIBRARY_PATH=/cuda", may_work),
            ("f() { export LD_LIBRARY_PATH=/cuda; }", may_work),
            ("export LD_LIBRARY_PATH=$(touch ran)\n", may_work),
        ]:
            with self.subTest(script):
                self.assertEqual(missing(script), expected)
        self.assertFalse((self.folder / "ran").exists())
