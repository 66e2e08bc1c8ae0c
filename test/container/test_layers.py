"""Layers are merged as a container runtime merges them."""

import subprocess
import tarfile

from containers import FOLDER, IMAGES, Layout, hard_link, image_of, layer_of, link, needs
from harness import TOOL
from inputs import InputTest, zip_of


@IMAGES
class Layers(InputTest):
    def seen(self, *layers, args=(), **options):
        """Each file with GPU code: its path, the number of its layer, and its first target."""
        self.write("i.tar", image_of(*layers))
        return [
            (file["member"], file["layer"]["number"], file["fatbins"][0]["images"][0]["target"])
            for file in self.json("list", "i.tar", *args, **options)["files"]
            if file["fatbins"]
        ]

    def test_a_replaced_library_does_not_fail_and_a_deleted_one_does_not_pass(self):
        self.write("new.tar", image_of({"opt/libk.so": self.old}, {"opt/libk.so": self.code}))
        self.write("gone.tar", image_of({"opt/libk.so": self.code}, {"opt/.wh.libk.so": b""}))
        self.tool("check", "new.tar", "--gpu", "H100")
        self.tool("check", "gone.tar", "--gpu", "H100", status=4)

    @needs("strace")
    def test_a_layer_with_the_records_of_packages_is_expanded_once(self):
        site = "env/lib/python3.12/site-packages"
        layout = Layout()
        files = {
            f"{site}/k/k.so": self.code,
            f"{site}/k-1.0.dist-info/RECORD": b"k/k.so,,\n",
            f"{site}/k-1.0.dist-info/INSTALLER": b"pip\n",
            "env/conda-meta/k-1.0-0.json": b'{"files": []}',
        }
        for name, data in layout.add(layout.manifest(files)).files().items():
            self.write(f"image/{name}", data)
        (layer,) = (name for name, data in layout.blobs.items() if data.startswith(b"\x1f\x8b"))
        env = {**self.env, "ASAN_OPTIONS": "detect_leaks=0"}  # which cannot work under strace
        for command in ("check", "doctor"):
            traced = [
                "strace",
                "-f",
                "-e",
                "trace=openat",
                "-s99",
                TOOL,
                command,
                "image",
                "--gpu=A100",
            ]
            calls = subprocess.run(traced, cwd=self.folder, env=env, capture_output=True).stderr
            if b"openat(" not in calls:
                self.skipTest("strace may not follow programs here")
            self.assertEqual(calls.count(layer[-64:].encode()), 1, command)

    def test_a_whiteout_hides_only_earlier_layers_wherever_it_stands(self):
        lower = {"a/old.so": self.old, "a/deep/old.so": self.old, "b/old.so": self.old}
        upper = [("a/deep/new.so", self.code), ("b/new.so", self.code)]
        whiteouts = [("a/.wh..wh..opq", b""), (".wh.b", b"")]
        for members in (upper + whiteouts, whiteouts + upper):
            self.assertEqual(
                self.seen(lower, members),
                [("/a/deep/new.so", 2, "sm_80"), ("/b/new.so", 2, "sm_80")],
            )

    def test_a_folder_that_comes_back_is_empty(self):
        layers = {"a/old.so": self.old}, {"a": b"a file"}, {"a": FOLDER, "a/new.so": self.code}
        self.assertEqual(self.seen(*layers), [("/a/new.so", 3, "sm_80")])

    def test_a_layer_writes_and_deletes_through_the_links_of_earlier_ones(self):
        base = {"usr/lib/a.so": self.old, "usr/lib/b.so": self.old, "lib": link("/usr/lib")}
        upper = {"lib/a.so": self.code, "lib/.wh.b.so": b""}
        self.assertEqual(self.seen(base, upper), [("/usr/lib/a.so", 2, "sm_80")])

    def test_an_opaque_folder_in_the_place_of_a_link_leaves_its_target(self):
        base = {"real/a.so": self.old, "lib": link("real")}
        upper = {"lib": FOLDER, "lib/.wh..wh..opq": b""}
        self.assertEqual(self.seen(base, upper), [("/real/a.so", 1, "sm_75")])

    def test_a_hard_link_keeps_the_bytes_that_it_was_made_for(self):
        layers = {"a.so": self.old}, {"kept.so": hard_link("a.so")}, {"a.so": self.code}
        self.assertEqual(self.seen(*layers), [("/a.so", 3, "sm_80"), ("/kept.so", 1, "sm_75")])

    def test_a_hard_link_to_nothing_is_damage(self):
        self.write("i.tar", image_of({"a.so": self.code, "b.so": hard_link("../../etc/passwd")}))
        self.assertIn("hard link", self.tool("list", "i.tar", status=3).stderr)

    def test_no_path_or_link_leads_outside(self):
        outside = self.write("outside/libk.so", self.old)
        members = {
            "out": link(str(outside.parent)),
            "up": link("../../../../.." + str(outside)),
            "../../escaped.so": self.code,
        }
        self.assertEqual(self.seen(members), [("/escaped.so", 1, "sm_80")])
        self.tool("extract", "i.tar", "-o", "got")
        self.assertEqual({path.parent.name for path in self.folder.glob("**/*.cubin")}, {"got"})

    def test_links_in_a_circle_end(self):
        self.write("i.tar", image_of({"a": link("b"), "b": link("a")}, {"a/k.so": self.code}))
        self.assertIn("cannot add a/k.so", self.tool("list", "i.tar", status=3).stderr)

    def test_what_follows_the_end_marker_of_a_layer_is_not_applied(self):
        joined = layer_of({"k.so": self.old}) + layer_of({"k.so": self.code})
        self.assertEqual(self.seen(joined), [("/k.so", 1, "sm_75")])

    def test_a_layer_may_be_empty_or_end_right_after_a_file(self):
        cut = layer_of({"k.so": self.code})[: tarfile.BLOCKSIZE + len(self.code)]
        self.assertEqual(self.seen(b"", {}, cut), [("/k.so", 3, "sm_80")])

    def test_a_file_that_looked_like_plain_data_is_read_after_all(self):
        hidden_zip = b"#!/bin/sh\n" + bytes(300000) + zip_of({"k.so": self.old})
        self.assertEqual(self.seen({"app": hidden_zip}), [("k.so", 1, "sm_75")])
        self.write("i.tar", image_of({"page": b"<html>403</html>"}, {"k.so": hard_link("page")}))
        self.assertIn("web page", self.tool("list", "i.tar", status=3).stderr)

    def test_patterns_match_paths_in_the_container_and_links(self):
        members = {"opt/a/libk.so.1": self.old, "opt/b.so.1": self.code}
        members["usr/libk.so"] = link("/opt/a/libk.so.1")
        for args, expected in [
            (("--include", "*.so"), "/opt/a/libk.so.1"),
            (("--include", "/opt/a"), "/opt/a/libk.so.1"),
            (("--exclude", "i.tar/opt/b*"), "/opt/a/libk.so.1"),
            (("--exclude", "libk.so*"), "/opt/b.so.1"),
        ]:
            self.assertEqual([path for path, *_ in self.seen(members, args=args)], [expected])

    def test_each_file_names_its_layer_without_build_arguments(self):
        history = [
            {"created_by": "/bin/sh -c #(nop) COPY file:1 in /opt"},
            {"created_by": "ENV A=b", "empty_layer": True},
            {"created_by": "RUN |1 TOKEN=secret /bin/sh -c pip install k # buildkit"},
        ]
        self.write("i.tar", image_of({"a.so": self.old}, {"b.so": self.old}, history=history))
        report = self.json("check", "i.tar", "--gpu", "H100", status=1)
        commands = ["COPY file:1 in /opt", "RUN pip install k"]
        for entries in report["files"], report["findings"]:
            self.assertEqual([entry["layer"]["command"] for entry in entries], commands)
        text = self.tool("check", "i.tar", "--gpu", "H100", status=1).stdout
        self.assertIn("i.tar!/b.so, from layer 2 (RUN pip install k)", text)

    def test_size_shows_the_code_that_is_hidden(self):
        wheel = zip_of({"k.so": self.code})
        self.write(
            "i.tar",
            image_of(
                {"a.so": self.old, "tmp/k.whl": wheel, "moved.so": self.code, "bad.so": b""},
                {"a.so": self.code, "here.so": hard_link("moved.so"), ".wh.moved.so": b""},
                {".wh.tmp": b"", ".wh.bad.so": b""},
            ),
        )
        report = self.json("size", "i.tar")
        self.assertEqual(
            [(it["path"], it["hidden_by"]["number"]) for it in report["hidden"]],
            [("i.tar!/tmp/k.whl!k.so", 3), ("i.tar!/a.so", 2)],
        )
        expected = self.json("size", "built.so", "old.so")["stored_size"]
        self.assertEqual(report["hidden_stored_size"], expected)
        self.assertEqual(report["stored_size"], 2 * self.json("size", "built.so")["stored_size"])
        self.assertRegex(report["warnings"][0], "bad.so.*layer 3 hides it")
        self.assertIn("Hidden by later layers", self.tool("size", "i.tar").stdout)

    def test_a_diff_follows_files_to_another_python_or_toolkit(self):
        def image(site, cuda, package="b"):
            names = f"{site}/a/k.so", f"{site}/{package}/k.so", f"usr/local/{cuda}/libx.so"
            return image_of(dict.fromkeys(names, self.code))

        self.write("old.tar", image("usr/lib/python3.10/dist-packages", "cuda-12.1"))
        self.write("new.tar", image("venv/lib/python3.11/site-packages", "cuda-12.4"))
        self.assertEqual(self.json("diff", "old.tar", "new.tar")["findings"], [])
        self.write("new.tar", image("venv/lib/python3.11/site-packages", "cuda-12.4", "c"))
        findings = self.json("diff", "old.tar", "new.tar", status=1)["findings"]
        self.assertEqual(sorted(it["code"] for it in findings), ["file-gained", "file-lost"])

    def test_a_baseline_and_a_diff_outlast_new_layers(self):
        self.write("v1/app.tar", image_of({"opt/k.so": self.old}))
        self.write("v2/app.tar", image_of({"etc/a": b"x"}, {"opt/k.so": self.old}))
        self.write("root/opt/k.so", self.old)
        self.tool("check", "v1/app.tar", "--gpu", "H100", "--write-baseline", "b")
        for later in "v2/app.tar", "root":
            self.tool("check", later, "--gpu", "H100", "--baseline", "b")
            self.assertEqual(self.json("diff", "v1/app.tar", later)["findings"], [])

    def test_slim_leaves_an_image_whole_and_says_what_to_do(self):
        image = self.write("i.tar", image_of({"k.so": self.code}))
        before = image.read_bytes()
        self.assertIn("Dockerfile", self.tool("slim", "i.tar", "-g", "A100", "--in-place").stdout)
        self.assertEqual(image.read_bytes(), before)

    def test_limits(self):
        self.write("i.tar", image_of({f"d/{i}": b"" for i in range(40)}, {"k.so": self.code}))
        for flag, value in ("entries", "30"), ("total-size", "20kB"), ("member-size", "4kB"):
            stderr = self.tool("list", "i.tar", f"--max-{flag}", value, status=3).stderr
            self.assertIn(f"max-{flag}", stderr)
        self.write("deep.tar", image_of({"a/" * 1500 + "k.so": self.code}))
        self.assertIn("too long", self.tool("list", "deep.tar", status=3).stderr)
        self.write("many.tar", image_of(*[{}] * 501))
        self.assertIn("500 layers", self.tool("list", "many.tar", status=3).stderr)
