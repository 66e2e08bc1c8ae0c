"""Each input that could contain GPU code is read, or gives an error."""

import gzip
import io
import lzma
import os
import random
import resource
import struct
import tarfile
import unittest
import zipfile
from unittest import mock

from harness import BUILD, cubin, fatbin, image
from inputs import PACKAGES, InputTest, tar_of, zip_of, zstd_of

LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 23096\n"
SANITISED = "-fsanitize" in (BUILD / "compile_commands.json").read_text()


def bsd_archive(members):
    out = b"!<arch>\n"
    for name, data in members.items():
        size = len(name) + len(data)
        out += f"{f'#1/{len(name)}':16}{0:<12}{0:<6}{0:<6}{644:<8}{size:<10}`\n{name}".encode()
        out += data + b"\n" * (size % 2)
    return out


def with_first_header(tar, changes):
    header = bytearray(tar[:512])
    for at, data in {**changes, 148: b" " * 8}.items():
        header[at : at + len(data)] = data
    header[148:155] = b"%06o\0" % sum(header)
    return bytes(header) + tar[512:]


class FolderTest(InputTest):
    def check_beside_a_good_file(self, name, data, status, *options):
        self.write(f"{name}.d/good.so", self.code)
        self.write(f"{name}.d/{name}", data)
        return self.tool("check", f"{name}.d", "--gpu", "A100", *options, status=status)


class Names(FolderTest):
    def test_a_name_that_the_bytes_belie_is_damage(self):
        for name, data, words in [
            ("a.so", b"", "empty"),
            ("b.so.12.1", bytes(20000), "zeros"),
            ("c.DLL", LFS, "Git LFS"),
            ("d.pyd", b"404: Not Found", "error message"),
            ("e.so", b"\x7fE", "cut short"),
            ("f.cubin", random.Random(1).randbytes(999), "not in that format"),
            ("g.so", b"Rate limit exceeded", "not in that format"),
            ("h.a", b'<?xml version="1.0"?>\n<Error><Code>AccessDenied', "error message"),
            ("i.lib", LFS, "Git LFS"),
            ("j.o", bytes(2000), "zeros"),
            ("k-1-py3-none-any.whl", b"", "empty"),
            ("l.whl", b"<html>403</html>", "web page"),
            ("m.tar", bytes(10240), "zeros"),
            ("n.tar.gz", gzip.compress(b"<!DOCTYPE html>"), "web page"),
            ("o.conda", b"Please log in", "not in that format"),
            ("p.whl", zip_of({"p/_C.so": b""}), "p.whl!p/_C.so: its name says compiled code"),
        ]:
            with self.subTest(name):
                self.assertIn(words, self.check_beside_a_good_file(name, data, 3).stderr)

    def test_other_files_of_such_names_are_not(self):
        for name, data in {
            "libc.so": b"/* GNU ld script */\nOUTPUT_FORMAT(elf64-x86-64)\nGROUP ( libc.so.6 )",
            "libtermcap.so": b"INPUT(-ltinfo)\n",
            "libm.a": b"GROUP ( libm-2.36.a )\n",
            "libk.so": b"libk.so.1",
            "ld.so.8.gz": gzip.compress(b'.\\" A man page\n.TH LD.SO 8'),
            "ld.so.cache": b"glibc-ld.so.cache1.1\0\1",
            "parts.lib": b"EESchema-LIBRARY Version 2.4\n",
            "teapot.obj": b"v 0 0 0\n",
            "mac.so": b"\xcf\xfa\xed\xfe\7\0\0\1",
            "._libk.so": b"\0\5\x16\7\0\2",
            ".wh.libk.so": b"",
            "layer.tar": bytes(1024),
            "__init__.py": b"",
        }.items():
            with self.subTest(name):
                self.assertEqual(self.check_beside_a_good_file(name, data, 0).stderr, "")

    def test_bitcode_is_named(self):
        done = self.check_beside_a_good_file("k.o", b"BC\xc0\xde\x35\x14\0\0", 0)
        self.assertIn("k.o: skipped, LLVM bitcode", done.stderr)


class Archives(FolderTest):
    @PACKAGES
    def test_what_tar_reads(self):
        tar = tar_of({"old.so": self.old})
        label = with_first_header(tar_of({"label": b""})[:512], {156: b"V", 257: bytes(8)})
        for name, data in {
            "v7": with_first_header(tar, {257: bytes(8)}),
            "label": label + tar,
            "pzstd": struct.pack("<III", 0x184D2A50, 4, 0) + zstd_of(tar),
            "lzma": lzma.compress(tar, lzma.FORMAT_ALONE),
            "after an end marker": tar_of({"a.txt": b"a"}) + tar,
        }.items():
            with self.subTest(name):
                self.assertIn("old.so", self.check_beside_a_good_file(name, data, 1).stdout)

    def test_what_unzip_reads(self):
        plain = zip_of({"old.so": self.old})
        with mock.patch("zipfile.ZIP64_LIMIT", 10):
            wide = zip_of({"old.so": self.old})
        out = io.BytesIO(b"#!/usr/bin/env python3\n" * 100)
        with zipfile.ZipFile(out, "a") as adjusted:
            adjusted.writestr("old.so", self.old)
            adjusted.comment = b"x" * 60000
        for name, data in {
            "app.pyz": b"#!/usr/bin/env python3\n" + plain,
            "wide": b"#!/bin/sh\n" + wide,
            "adjusted": out.getvalue(),
            "installer": self.library("host.so").read_bytes() + plain,
            "nested.zip": zip_of({"tool": b"#!/bin/sh\n" + plain}),
        }.items():
            with self.subTest(name):
                self.assertIn("old.so", self.check_beside_a_good_file(name, data, 1).stdout)
        hidden = zip_of({"tool": b"x" * 200_000 + plain})
        self.assertIn(
            "a zip after other data", self.check_beside_a_good_file("a.zip", hidden, 3).stderr
        )

    def test_a_zip_between_a_script_and_a_signature(self):
        self.write("signed/good.so", self.code)
        self.write("signed/app", b"#!/bin/sh\n" + zip_of({"old.so": self.old}) + b"signature\n")
        self.assertIn("app!old.so", self.tool("check", "signed", "--gpu", "A100", status=1).stdout)

    def test_what_a_linker_reads(self):
        index = struct.pack("<III", 8, 0, 8 + 60 + 22)
        archive = bsd_archive({"__.SYMDEF\0": index, "a_long_name_of_an_object.o": self.old})
        done = self.check_beside_a_good_file("bsd.a", archive, 1)
        self.assertIn("bsd.a!a_long_name_of_an_object.o", done.stdout)
        self.check_beside_a_good_file("cut.a", archive[: 8 + 60 + 22], 3)

    def test_kinds_that_are_not_read_are_refused(self):
        for name, data in {"a.7z": b"7z\xbc\xaf\x27\x1c\0\4", "b": b"\x89LZO\0\r\n\x1a\n"}.items():
            self.assertIn("unpack it", self.check_beside_a_good_file(name, data, 3).stderr)

    def test_no_flipped_bit_of_a_wheels_headers_turns_a_failure_into_a_pass(self):
        good, old = fatbin(cubin(80)), fatbin(cubin(75))
        order = [("p/good.fatbin", good), ("p/old", old), ("p-1.dist-info/RECORD", b"\n")]
        random.Random(os.environ.get("FATINSPECT_SEED", "1")).shuffle(order)
        out = io.BytesIO()
        with zipfile.ZipFile(out, "w") as wheel:
            for name, data in order:
                info = zipfile.ZipInfo(name)
                info.external_attr = 0o100755 << 16
                wheel.writestr(info, data, zipfile.ZIP_DEFLATED)
        whole, headers = out.getvalue(), set(range(len(out.getvalue())))
        for info in wheel.infolist():
            start = info.header_offset + 30 + len(info.filename)
            headers -= set(range(start, start + info.compress_size))
        names = set()
        for at in headers:
            for bit in range(8):
                names.add(f"d/{at}-{bit}.whl")
                flipped = whole[:at] + bytes([whole[at] ^ 1 << bit]) + whole[at + 1 :]
                self.write(f"d/{at}-{bit}.whl", flipped)
        findings = self.json("check", "d", "-gA100", "--deny=specialised", status=3)["findings"]
        failed = {each["path"].split("!")[0] for each in findings if each["severity"] == "error"}
        self.assertGreater(len(names), 2500)
        self.assertEqual(names - failed, set())

    @PACKAGES
    @unittest.skipIf(SANITISED, "a sanitizer needs more address space")
    def test_a_lack_of_memory_is_not_damage(self):
        filters = [{"id": lzma.FILTER_LZMA2, "preset": 0, "dict_size": 128 << 20}]
        self.write("a.tar.xz", lzma.compress(tar_of(self.members), filters=filters))
        cap = (120 << 20,) * 2
        done = self.tool(
            "list",
            "a.tar.xz",
            status=3,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, cap),
        )
        self.assertIn("out of memory", done.stderr)


class DataArchives(InputTest):
    def setUp(self):
        super().setUp()
        self.installed = {"p/good.so": self.code, "p/tests/cut.tar.gz": gzip.compress(b"x")[:-9]}
        self.installed |= {f"p/{n}.npz": zip_of({"a.npy": b"a"})[:-9] for n in range(20)}
        self.installed["p/data.7z"] = b"7z\xbc\xaf\x27\x1c\0\4"

    def check_both(self, members, status):
        for name, data in members.items():
            self.write(f"env/site-packages/{name}", data)
        self.write("p.whl", zip_of(members))
        return [self.tool("check", path, "-g", "A100", status=status) for path in ("env", "p.whl")]

    def test_they_are_warnings_among_installed_files_and_drown_nothing(self):
        for done in self.check_both(self.installed, 0):
            self.assertEqual(len(done.stderr.splitlines()), 6)
            self.assertIn("17 more were skipped", done.stderr)
        self.assertEqual(len(self.json("list", "env")["warnings"]), 22)
        self.tool("list", "env/site-packages/p/0.npz", status=3)

    def test_code_in_them_counts(self):
        self.check_both({**self.installed, "p/k.zip": zip_of({"old.so": self.old})}, 1)

    def test_a_damaged_one_that_may_hold_code_fails(self):
        self.check_both({**self.installed, "p/k.zip": zip_of({"old.so": self.old})[:-9]}, 3)

    def test_damage_to_the_wheel_itself_is_never_excused(self):
        wheel = zip_of({"a.so": self.code, "a.npz": zip_of({"marker": b""})}, zipfile.ZIP_STORED)
        self.write("p.whl", wheel.replace(b"marker", b"broken", 1))
        self.assertIn("checksum", self.tool("list", "p.whl", status=3).stderr)


class Patterns(InputTest):
    def test_include_matches_any_name_of_a_file(self):
        self.write("d/lib/libk.so.1.2", self.old)
        (self.folder / "d/lib/libk.so").symlink_to("libk.so.1.2")
        (self.folder / "d/lib64").symlink_to("lib")
        (self.folder / "d/lib/loop").symlink_to("..")
        os.link(self.folder / "d/lib/libk.so.1.2", self.folder / "d/z.bin")
        for pattern in ("*.so", "lib64/*.2", "z.bin"):
            found = self.statuses("d", "--include", pattern)
            self.assertEqual(found, [("d/lib/libk.so.1.2", "ok")])

    @PACKAGES
    def test_a_path_that_is_not_included_is_named_and_a_pipe_is_read(self):
        check = ("check", self.write("good.so", self.code), "--gpu", "A100", "--include", "*.so")
        old = self.write("old.bin", self.old)
        self.assertIn("old.bin: skipped, since no include", self.tool(*check, old).stderr)
        with old.open() as piped:
            self.tool(*check, "-", stdin=piped, status=1)

    def test_an_include_pattern_that_matches_nothing_is_named(self):
        self.write("new/libk.so", self.code)
        self.write("new/libmore.so", self.code)
        self.write("old/libk.so", self.code)
        patterns = ("--include", "libk.so", "--include", "libmore.so")
        unmatched = "old: the include pattern 'libmore.so' matches nothing"
        self.assertEqual(self.json("list", "old", *patterns)["warnings"], [unmatched])
        self.assertIn(unmatched, self.tool("check", "old", "--gpu", "A100", *patterns).stderr)
        strict = ("--gpu", "A100", *patterns, "--deny", "rule-unused", "--markdown", "-")
        self.assertIn("libmore.so", self.tool("check", "old", *strict, status=1).stdout)
        self.tool("check", "new", *strict)
        self.assertEqual(self.json("list", "old", "new", *patterns)["warnings"], [])
        done = self.tool("diff", "old", "new", "--gpu", "A100", *patterns)
        self.assertEqual(done.stderr, f"fatinspect: {unmatched}\n")
        self.tool("diff", "old", "new", *strict)
        self.assertIn("libmore.so", self.tool("diff", "old", "old", *strict, status=1).stdout)

    @PACKAGES
    def test_a_pattern_matches_also_what_another_includes_and_what_comes_later(self):
        self.write("good.so", self.code)
        patterns = ("--include", "*.so", "--include", "lib", "--include", "libk.so")
        with self.write("p.tar", tar_of({"lib/libk.so": self.code})).open() as piped:
            found = self.json("list", "good.so", "-", *patterns, stdin=piped)
        self.assertEqual((len(found["files"]), found["warnings"]), (2, []))
        found = self.json(
            "list", "p.tar", "good.so", *patterns, "--include", "p.tar", "--include", "x"
        )
        self.assertEqual(
            found["warnings"],
            ["p.tar and the other inputs: the include pattern 'x' matches nothing"],
        )

    def packages_with_links(self, members, links):
        self.write("a.tar", tar_of(members | {n: (tarfile.SYMTYPE, t) for n, t in links.items()}))
        with zipfile.ZipFile(self.write("a.zip", zip_of(members)), "a") as package:
            for name, target in links.items():
                info = zipfile.ZipInfo(name)
                info.external_attr = 0o120777 << 16
                package.writestr(info, target)
        return "a.tar", "a.zip"

    @PACKAGES
    def test_also_through_links_in_a_package(self):
        members = {"libk.so.1.2": self.old, "other.so.1": self.old[:-9]}
        links = {"libk.so.1": "libk.so.1.2", "libk.so": "libk.so.1"}
        for name in self.packages_with_links(members, links):
            found = self.statuses(name, "--include", "*.so")
            self.assertEqual(found, [(f"{name}!libk.so.1.2", "ok")])

    @PACKAGES
    def test_also_through_a_link_to_a_folder_in_a_package(self):
        reached = ["opt/v2/lib/libk.so", "share/libmore.so.1"]
        members = dict.fromkeys([*reached, "opt/v21/libnew.so", "old/v2/libold.so"], self.old)
        for target in ("v2", "./v2/", "../opt/v2", "/opt/v2", "latest", "latest/"):
            links = {"opt/v2/libmore.so": "../../share/libmore.so.1", "opt/latest": "v2"}
            for name in self.packages_with_links(members, links | {"opt/current": target}):
                found = self.statuses(name, "--include", "current")
                self.assertEqual(found, [(f"{name}!{each}", "ok") for each in reached], target)

    @PACKAGES
    def test_an_included_link_that_leads_to_no_binary_is_named(self):
        members = {"lib/libk.so.1": self.code, "store/libhid.so.1": self.old}
        links = {"lib/libk.so": "libk.so.1", "lib/notes.txt": "gone.txt", "libother.so": "gone"}
        links["lib/libhid.so"] = "../store/libhid.so.1"
        dead = {"libgone.so": "libgone.so.1", "libout.so": "/usr/lib/libout.so"}
        for name in self.packages_with_links(members, links | {f"lib/{n}": dead[n] for n in dead}):
            found = self.json("list", name, "--include", "lib", "--exclude", "store")
            named = [line.split(": skipped, a link to ")[0] for line in found["warnings"]]
            self.assertEqual(named, [f"{name}!lib/{each}" for each in dead])

    @PACKAGES
    def test_a_hard_link_keeps_the_bytes_of_a_name_that_is_excluded(self):
        members = {"tests/blob": self.old, "tests/bad.zip": b"PK\3\4", "tests/k.so": b"\x7fELF"}
        self.write("a.tar", tar_of(members | {"lib/libk.so": (tarfile.LNKTYPE, "tests/blob")}))
        self.assertEqual(len(self.json("list", "a.tar", "--exclude", "tests")["files"]), 1)

    def test_members_that_are_not_included_are_not_inflated(self):
        self.write("p.whl", zip_of({"a.so": self.code, "weights": b"\1" * 50_000_000}))
        self.tool("list", "p.whl", "--max-total-size", "5MB", "--include", "*.so")
        self.tool("list", "p.whl", "--max-total-size", "5MB", status=3)

    def test_the_folders_above_a_path_exclude_nothing(self):
        path = self.write("tests/build/a.so", self.old).parent
        self.write("tests/build/tests/b.so", self.old)
        for pattern in ("tests", "*tests*", "*/tests/*", "./tests/", "build/tests"):
            found = self.statuses(path, "--exclude", pattern, "--exclude", "")
            self.assertEqual(found, [(f"{path}/a.so", "ok")], pattern)
        self.assertEqual(len(self.statuses("tests/build/a.so", "--exclude", "tests")), 1)
        self.assertIn("an exclude pattern", self.tool("list", path, "--exclude", "build").stderr)


class Tables(InputTest):
    def test_a_cubin_can_be_arch_specific_without_the_flag(self):
        """As nvcc writes that of a Tile kernel."""
        unflagged = bytearray(image("cubin_100a.fatbin"))
        unflagged[16 + 0x2A] &= ~0x10
        self.write("tile", unflagged)
        (file,) = self.json("list", "tile", "--gpu", "sm_100,sm_103", "--deep")["files"]
        self.assertEqual(file["fatbins"][0]["images"][0]["target"], "sm_100a")
        self.assertEqual([each["verdict"] for each in file["verdicts"]], ["native", "none"])


class Options(InputTest):
    def test_a_second_value_cancels_no_rule(self):
        for option, first, second in [
            ("--archs", "7.5", "8.0"),
            ("--driver", "470", "580"),
            ("--max-size", "1", "1GB"),
            ("--junit", "a", "b"),
        ]:
            done = self.tool(
                "check", "built.so", "-g", "A100", option, first, option, second, status=2
            )
            self.assertIn(f"'{first}' and '{second}'", done.stderr)
        self.tool("check", "built.so", "--archs", "8.0", "--archs", "8.0", "-j", "1", "-j", "2")

    def test_a_gpu_keeps_its_own_driver(self):
        gpus = self.json("list", "built.so", "--gpu", "A100@470 H100", "--driver", "580")["gpus"]
        self.assertEqual([gpu["driver"] for gpu in gpus], ["11.4", "13.0"])

    def test_a_name_of_several_words_is_one_gpu_or_refused(self):
        (gpu,) = self.json("list", "built.so", "--gpu", "A6000 Ada")["gpus"]
        self.assertEqual(gpu["gpu"], "sm_89")
        self.tool("list", "built.so", "--gpu", "H100 80", status=2)

    def test_ordinary_spellings(self):
        for words in ("No-Image", "no_image", "specialized no-image"):
            self.tool("check", "old.so", "--gpu", "A100", "--allow", words)
        for arch, count in {"80": 2, "8.0": 2, "SM80": 1, "compute_80 sm_90a": 1}.items():
            self.tool("extract", "built.so", "--arch", arch, "-o", arch)
            self.assertEqual(len(os.listdir(self.folder / arch)), count)
        for option, words in {"--arch": "80,hopper", "--kind": "cubins", "--image": "3"}.items():
            self.tool("extract", "built.so", option, words, status=2)
