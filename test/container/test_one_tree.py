"""The same files give the same findings in a folder, a tar, a zip and a container image."""

import json
import subprocess
import zipfile

from containers import IMAGES, image_of, layer_of, link
from harness import TOOL, ToolTest, cubin, fatbin

SITE = "env/lib/python3.11/site-packages"


@IMAGES
class EveryForm(ToolTest):
    def setUp(self):
        super().setUp()
        self.old = self.library("old.so", fatbin(cubin(70))).read_bytes()
        self.good = self.library("good.so", fatbin(cubin(90))).read_bytes()
        self.count = 0

    def forms(self, files):
        """Links come last in the zip, and first in the tar."""
        self.count += 1
        top = f"forms{self.count}"
        with zipfile.ZipFile(self.write(f"{top}/p.zip", b""), "w") as archive:
            for name, data in sorted(files.items(), key=lambda item: isinstance(item[1], tuple)):
                path, info = self.write(f"{top}/p/{name}", b""), zipfile.ZipInfo(name)
                if isinstance(data, tuple):
                    data, info.external_attr = data[1], 0o120777 << 16
                    path.unlink()
                    path.symlink_to(data)
                else:
                    self.write(path, data)
                archive.writestr(info, data)
        links_first = sorted(files.items(), key=lambda item: not isinstance(item[1], tuple))
        self.write(f"{top}/p.tar", layer_of(links_first))
        self.write(f"{top}/image.tar", image_of(files))
        return [f"{top}/{name}" for name in ("p", "p.tar", "p.zip", "image.tar")]

    def result(self, path, options):
        command = [TOOL, "check", path, "--gpu", "H100", "--json", *options]
        done = subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True)
        report = json.loads(done.stdout)

        def inner(name):
            return (name or "").removeprefix(path).lstrip("!/")

        packages = {inner(file["path"]): file["package"] for file in report["files"]}
        return sorted(f"{f['code']} {inner(f['path'])}" for f in report["findings"]), packages

    def test_the_table(self):
        old, good = self.old, self.good
        self.library("old.o", fatbin(cubin(70)), flags=("-c",))
        subprocess.run(["ar", "rc", "old.a", "old.o"], cwd=self.folder, check=True)
        static = (self.folder / "old.a").read_bytes()
        chain = {"real/lib/old.so": old, "other/lib64/good.so": good}
        chain |= {"cur": link("real"), "lib64": link("cur/lib")}
        namesakes = {"a/k.so.1": old, "b/k.so.1": good, "k.so": link("b/k.so.1")}
        root = {"etc/os-release": "ID=a\n", "usr/lib/old.so": old, "opt": link("/usr/lib")}
        for files, options, expected in (
            (chain, [], ["no-image real/lib/old.so"]),
            (chain, ["--include", "lib64/*.so"], ["no-image real/lib/old.so"]),
            (chain, ["--include", "cur"], ["no-image real/lib/old.so"]),
            (chain, ["--include", "other"], []),
            (chain, ["--exclude", "old.so"], []),
            (namesakes, ["--include", "k.so"], []),
            (
                {"a/k.1.a": static, "k.a": link("a/k.1.a")},
                ["--include", "k.a"],
                ["no-image a/k.1.a!old.o"],
            ),
            ({"k.so": good, "CMakeFiles/probe.so": old}, [], []),
            (
                {"k.so": good, "a": link("b"), "b": link("a"), "c": link(".")},
                ["--include", "c/k.so"],
                [],
            ),
            (root, ["--include", "opt/*.so"], ["no-image usr/lib/old.so"]),
        ):
            for path in self.forms(files):
                with self.subTest(path=path, options=options):
                    self.assertEqual(self.result(path, options)[0], expected)

    def test_a_link_brings_in_what_is_excluded_under_its_own_name(self):
        files = {
            "k.so": self.good,
            "store/old.so.1": self.old,
            "lib/old.so": link("../store/old.so.1"),
        }
        for path in self.forms(files):
            with self.subTest(path=path):
                (finding,) = self.result(path, ["--exclude", "store"])[0]
                self.assertRegex(finding, "^no-image .*old.so")
                self.assertEqual(
                    self.result(path, ["--exclude", "store", "--exclude", "lib"])[0], []
                )

    def test_a_link_to_nothing_is_a_warning(self):
        for path in self.forms({"k.so": self.good, "gone.so": link("gone.so.1")}):
            self.assertIn("gone.so: skipped", self.tool("check", path, "--gpu", "H100").stderr)

    def test_excluding_cmakes_files_silences_their_warning(self):
        for path in self.forms({"k.so": self.good, "CMakeFiles/probe.so": self.old}):
            check = ("check", path, "--gpu", "H100")
            self.assertIn("CMakeFiles", self.tool(*check).stderr)
            self.assertEqual(self.tool(*check, "--exclude", "CMakeFiles").stderr, "")

    def test_a_root_within_a_folder_of_a_tar(self):
        self.write("r.tar", layer_of({"r/usr/k.so.1": self.old, "r/k.so": link("/usr/k.so.1")}))
        self.assertEqual(self.result("r.tar", ["--include", "k.so"])[0], ["no-image r/usr/k.so.1"])

    def test_records_say_which_files_belong_together(self):
        quoted = 'one/a,"b".so'
        files = {
            f"{SITE}/{quoted}": self.good,
            f"{SITE}/_one_ext.so": self.good,
            f"{SITE}/one/plugin.so": self.good,
            f"{SITE}/stray/k.so": self.good,
            f"{SITE}/One_Pkg-1.0.dist-info/RECORD": '"one/a,""b"".so",,\r\n_one_ext.so,,\r\n',
            f"{SITE}/plugin-2.dist-info/RECORD": "one/plugin.so,,\n",
            "env/lib/libk.so.1": self.good,
            "env/lib/libk.so": link("libk.so.1"),
            "env/conda-meta/libk-1-0.json": '{"files": ["lib/libk.so.1"]}',
            "env/conda-meta/libk-dev-1-0.json": '{"files": ["lib/libk.so"]}',
        }
        expected = {
            f"{SITE}/{quoted}": "one-pkg",
            f"{SITE}/_one_ext.so": "one-pkg",
            f"{SITE}/one/plugin.so": "plugin",
            f"{SITE}/stray/k.so": "stray",
            "env/lib/libk.so.1": "libk",
        }
        forms = self.forms(files)
        for path in forms:
            with self.subTest(path=path):
                for options in [], ["--exclude", "*.dist-info"], ["--include", "*.so*"]:
                    self.assertEqual(self.result(path, options), ([], expected))
        facts = self.json("doctor", f"{forms[0]}/env", "--gpu", "T4", status=1)["findings"]
        owners = {f["path"].rpartition("/")[2]: f["package"] for f in facts}
        self.assertEqual(owners['a,"b".so'], "one-pkg 1.0")

    def test_no_link_leads_out_of_an_unpacked_container(self):
        self.write("outside/old.so", self.old)
        self.write("root/etc/os-release", "ID=a\n")
        self.write("root/usr/lib/good.so", self.good)
        (self.folder / "root/opt").symlink_to(self.folder / "outside")
        (self.folder / "root/up").symlink_to("../outside")
        (self.folder / "root/k.so").symlink_to("/usr/lib/good.so")
        self.assertEqual(list(self.result("root", [])[1]), ["usr/lib/good.so"])
        self.assertEqual(list(self.result("root", ["--exclude", "usr"])[1]), ["k.so"])
