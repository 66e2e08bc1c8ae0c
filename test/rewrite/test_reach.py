"""Slimming changes only its input. Caches, other files and permissions stay unchanged."""

import json
import os
import subprocess

from harness import TOOL
from slimming import SlimTest, needs

SITE = "lib/python3.12/site-packages"
# For each installer: a library in its cache, and the other files by which the cache is known.
CACHES = {
    "conda": ("pkgs/k-1.0-0/lib/libk.so", "pkgs/urls.txt"),
    "pixi": ("rattler/pkgs/k-1.0-0/lib/libk.so", "rattler/repodata/x.json"),
    "uv": ("anywhere/archive-v0/abc/k/libk.so",),
    "pip": ("elsewhere/wheels/ab/libk.so", "elsewhere/http-v2/0"),
    "Poetry": ("pypoetry/artifacts/ab/libk.so", "pypoetry/cache/repositories/PyPI/0"),
    "PDM": ("pdm/packages/k/libk.so", "pdm/hashes/0"),
}


class ReachTest(SlimTest):
    def setUp(self):
        super().setUp()
        self.old = self.library("libk.so", self.CODE).read_bytes()


class Caches(ReachTest):
    def fill(self, top, cached, *signs):
        """An environment whose library is a hard link from the cache."""
        for sign in signs:
            self.write(f"{top}/{sign}", "")
        installed = self.folder / top / "env" / SITE / "k/libk.so"
        installed.parent.mkdir(parents=True)
        os.link(self.write(f"{top}/{cached}", self.old), installed)
        return installed

    def test_an_installers_cache_stays_and_is_named(self):
        for installer, (cached, *signs) in CACHES.items():
            with self.subTest(installer):
                installed = self.fill(installer, cached, *signs)
                for target, top in ((["-o", f"{installer}.out"], ".out"), (["--in-place"], "")):
                    done = self.tool("slim", installer, "-gH100", *target)
                    self.assertIn(f"the package cache of {installer}", done.stderr)
                    self.assertEqual(self.read(f"{installer}{top}/{cached}"), self.old)
                self.assertEqual(self.targets(installed), ["sm_90"])

    def test_it_stays_even_if_it_is_named(self):
        self.fill("top", *CACHES["conda"])
        for path in ("top/pkgs", "top/pkgs/k-1.0-0/lib/libk.so"):
            result = self.slim(path, "--in-place")
            self.assertEqual(result["outcome"], "unsafe")
            self.assertIn("package cache of conda", result["note"])
        self.tool("slim", "libk.so", "-gH100", "-o", "top/pkgs/k-1.0-0/lib/", status=2)
        self.assertEqual(self.read("top/pkgs/k-1.0-0/lib/libk.so"), self.old)

    def test_so_it_does_where_an_environment_has_symbolic_links_into_it(self):
        cached = self.write("top/uv/archive-v0/abc/libk.so", self.old)
        self.write("top/env/pyvenv.cfg", "")
        (self.folder / "top/env/libk.so").symlink_to(cached)
        self.slim("top", "--in-place")
        self.assertEqual(cached.read_bytes(), self.old)

    def test_another_cache_stays_unless_it_is_named(self):
        for cached, *signs in ((".cache/x/libk.so",), ("c/libk.so", "c/CACHEDIR.TAG")):
            top = f"top{len(signs)}"
            self.fill(top, cached, *signs)
            self.assertIn(
                "to slim it, give its own path",
                self.tool("slim", top, "-gH100", "--in-place").stderr,
            )
            self.assertEqual(self.read(f"{top}/{cached}"), self.old)
            self.slim(f"{top}/{cached.split('/')[0]}", "--in-place")
            self.assertEqual(self.targets(f"{top}/{cached}"), ["sm_90"])

    def test_an_environment_is_no_cache_though_it_is_tagged_as_one(self):
        self.write("top/.cache/env/CACHEDIR.TAG", "")
        self.write("top/.cache/env/pyvenv.cfg", "")
        path = self.write("top/.cache/env/libk.so", self.old)
        self.slim("top", "--in-place")
        self.assertEqual(self.targets(path), ["sm_90"])

    def test_the_record_of_an_unpacked_conda_package_is_kept_right(self):
        path = self.write("k/lib/libk.so", self.old)
        entry = {"_path": "lib/libk.so", "sha256": "old", "size_in_bytes": len(self.old)}
        self.write("k/info/paths.json", json.dumps({"paths": [entry]}))
        self.slim("k", "--in-place")
        (entry,) = json.loads(self.read("k/info/paths.json"))["paths"]
        self.assertEqual(entry["size_in_bytes"], path.stat().st_size)
        self.assertNotEqual(entry["sha256"], "old")


@needs("setfacl", "getfacl")
class Access(ReachTest):
    def setUp(self):
        super().setUp()
        self.write("env/libk.so", self.old).chmod(0o640)
        self.write("env/report.md", "").chmod(0o640)
        (self.folder / "out").mkdir()
        for folder in ("env", "out"):
            if subprocess.run(["setfacl", "-dm", "u:12345:rwx", self.folder / folder]).returncode:
                self.skipTest("needs a file system with access control lists")

    def access(self, path):
        return self.tool("-cn", path, program="getfacl").stdout

    def test_a_folders_default_list_gives_no_new_access(self):
        before = self.access("env/libk.so")
        self.slim("env", "-o", "out/env")
        self.slim("env/libk.so", "-o", "out/libk.so")
        self.slim("env", "--in-place")
        self.tool("check", "env", "-gH100", "--write-baseline=env/report.md")
        for path in ("env/libk.so", "out/env/libk.so", "out/libk.so", "env/report.md"):
            self.assertEqual(self.access(path), before, path)

    def test_a_files_own_list_stays(self):
        self.tool("-m", "u:54321:r,g::-", "env/libk.so", program="setfacl")
        before = self.access("env/libk.so")
        self.slim("env", "--in-place")
        self.assertEqual(self.access("env/libk.so"), before)


class Output(ReachTest):
    def test_it_replaces_no_unrelated_file(self):
        for name, data in (("notes.txt", b"mine"), ("libother.so", self.old + b"x")):
            self.write(name, data)
            done = self.tool("slim", "libk.so", "-gH100", "-o", name, status=2)
            self.assertIn("not an earlier result", done.stderr)
            self.assertEqual(self.read(name), data)

    def test_nor_the_result_of_another_file(self):
        self.write("libother.so", self.old + bytes(8))
        self.slim("libk.so", "-o", "small.so")
        self.tool("slim", "libother.so", "-gA100", "-o", "small.so", status=2)
        self.assertEqual(self.targets("small.so"), ["sm_90"])

    def test_a_file_that_is_replaced_keeps_its_mode(self):
        self.slim("libk.so", "-o", "small.so")
        (self.folder / "small.so").chmod(0o600)
        self.slim("libk.so", "-o", "small.so", gpu="A100")
        self.assertEqual((self.folder / "small.so").stat().st_mode & 0o777, 0o600)

    def test_it_replaces_an_earlier_result(self):
        for gpu, targets in (("H100", ["sm_90"]), ("A100", ["sm_80"]), ("A100,H100", None)):
            self.slim("libk.so", "-o", "small.so", gpu=gpu)
            self.assertEqual(self.targets("small.so"), targets or ["sm_80 sm_90"])

    def test_an_empty_folder_is_filled_and_not_replaced(self):
        self.write("env/sub/libk.so", self.old)
        out = self.folder / "out"
        out.mkdir(0o700)
        before = out.stat()
        self.slim("env", "-o", "out")
        self.assertEqual((out.stat().st_ino, out.stat().st_mode), (before.st_ino, before.st_mode))
        self.assertEqual((os.listdir(out), self.targets("out")), (["sub"], ["sm_90"]))

    @needs("unshare")
    def test_so_is_a_mount_point(self):
        self.write("env/libk.so", self.old)
        (self.folder / "out").mkdir()
        mount = "-Urm", "sh", "-c", 'mount -t tmpfs none out && "$@" && ls -A out', "sh"
        if subprocess.run(["unshare", *mount, "true"], cwd=self.folder).returncode:
            self.skipTest("needs user namespaces")
        done = self.tool(*mount, TOOL, "slim", "env", "-gH100", "-o", "out", program="unshare")
        self.assertTrue(done.stdout.endswith("\nlibk.so\n"), done.stdout)

    def test_holes_stay(self):
        self.write("env/libk.so", self.old)
        with self.write("env/sparse", "start").open("r+b") as file:
            file.seek(64 << 20)
            file.write(b"middle")
            file.truncate(128 << 20)
        self.slim("env", "-o", "out")
        old, new = (self.folder / top / "sparse" for top in ("env", "out"))
        self.assertTrue(old.read_bytes() == new.read_bytes())
        self.assertLess(new.stat().st_blocks, old.stat().st_blocks + 2048)
