"""The formats of container images, choosing one of several, and verifying digests."""

import json
import platform
import random

from containers import (
    IMAGES,
    Layout,
    digest_of,
    docker_files,
    gzip_of,
    image_of,
    layer_of,
    link,
    oci_files,
)
from inputs import InputTest, zip_of, zstd_of

OURS, OTHER = ("arm64", "amd64") if platform.machine() == "aarch64" else ("amd64", "arm64")


@IMAGES
class Formats(InputTest):
    def setUp(self):
        super().setUp()
        self.layers = {"opt/k.so": self.old}, {"x": b""}, {"opt/k.so": self.code}, {"x": b""}

    def write_all(self, folder, files):
        for name, data in files.items():
            self.write(f"{folder}/{name}", data)

    def paths(self, *args, **options):
        return [file["member"] for file in self.json("list", *args, **options)["files"]]

    def assert_merged(self, path, **options):
        (file,) = self.json("check", path, "--gpu", "A100", "--deep", **options)["files"]
        self.assertEqual((file["member"], file["layer"]["number"]), ("/opt/k.so", 3))

    def test_every_form_gives_the_same(self):
        sha512 = Layout("sha512")
        in_two_parts = lambda tar: gzip_of(tar[:700]) + gzip_of(tar[700:])  # noqa: E731
        forms = {
            "gzip": oci_files(*self.layers),
            "parts": oci_files(*self.layers, pack=in_two_parts),
            "zstd": oci_files(*self.layers, pack=zstd_of),
            "plain": oci_files(*self.layers, pack=bytes),
            "sha512": sha512.add(sha512.manifest(*self.layers)).files(),
            "docker": docker_files(*self.layers),
            "untagged": {**docker_files(*self.layers), "index.json": b'{"manifests":null}'},
        }
        for name, files in forms.items():
            with self.subTest(name):
                tar = self.write(f"{name}.tar", layer_of(files))
                self.assert_merged(tar)
                self.assert_merged(self.write(f"{name}.tar.gz", gzip_of(tar.read_bytes())))
                self.assert_merged(self.write("in.zip", zip_of({"i.tar": tar.read_bytes()})))
                packed = layer_of({f"./top/{name}": data for name, data in files.items()})
                self.assert_merged(self.write("packed.tar", packed))
                self.assert_merged("-", stdin=None, input=tar.read_bytes(), encoding=None)
                self.tool("doctor", f"{name}.tar.gz", "--gpu", "A100")
                self.tool("doctor", "packed.tar", "--gpu", "T4", status=1)
        for name in "gzip", "plain":
            self.write_all(f"{name}.d/image", forms[name])
            for path in f"{name}.d/image", f"{name}.d/image/", f"{name}.d":
                self.assert_merged(path)
            self.tool("doctor", f"{name}.d/image/", "--gpu", "T4", status=1)

    def test_code_beside_the_parts_of_an_image_is_read_too(self):
        self.write_all("d", {**oci_files(*self.layers), "extra/libold.so": self.old})
        self.assertEqual(self.statuses("d"), [("d!/opt/k.so", "ok"), ("d/extra/libold.so", "ok")])

    def test_layers_that_cannot_be_merged_are_not_taken_for_tarballs(self):
        self.write("i.zip", zip_of(oci_files(*self.layers)))
        self.assertIn("container image", self.tool("list", "i.zip", status=3).stderr)

    def test_each_digest_is_verified(self):
        for files in oci_files(*self.layers), docker_files(*self.layers):
            for name, data in files.items():
                if len(name) < 64 or not isinstance(data, bytes):
                    continue
                with self.subTest(name):
                    spoilt = bytearray(data)
                    spoilt[4 if data.startswith(b"\x1f") else -1] ^= 1  # a date, or padding
                    self.write("i.tar", layer_of({**files, name: bytes(spoilt)}))
                    self.assertEqual(self.statuses("i.tar", status=3), [("i.tar", "damaged")])
                    self.assertIn("digest", self.tool("doctor", "i.tar", status=3).stderr)

    def test_a_layer_that_is_long_enough_for_threads(self):
        noise = random.Random(1).randbytes(10 << 20)
        layer = {"data": noise, "opt/k.so": self.code + noise, "end": b""}
        for pack in gzip_of, zstd_of, bytes:
            files = oci_files({"x": b""}, {"y": b""}, layer, pack=pack)
            name = max(files, key=lambda name: len(files[name]))
            spoilt = bytearray(files[name])
            spoilt[-(1 << 20)] ^= 1
            self.write_all("sound", files)
            self.write_all("spoilt", {**files, name: bytes(spoilt)})
            for jobs in "-j1", "-j4":
                with self.subTest(pack=pack.__name__, jobs=jobs):
                    self.assertEqual(self.paths("sound", "--deep", jobs), ["/opt/k.so"])
                    error = self.tool("list", "spoilt", jobs, status=3).stderr
                    self.assertRegex(error, "layer 3 .* its bytes have the digest")
                    status = 0 if pack is bytes else 3  # a plain layer is read where it lies
                    self.tool("list", "sound", jobs, "--max-total-size", "15MB", status=status)

    def test_what_a_layer_expands_to_is_verified_if_it_has_no_other_digest(self):
        files = docker_files(*self.layers)
        name = next(name for name in files if name.endswith("layer.tar"))
        self.write("i.tar", layer_of({**files, name: gzip_of(files[name] + bytes(512))}))
        self.assertIn("its tar has", self.tool("list", "i.tar", status=3).stderr)

    def test_a_plain_layer_must_be_the_tar_that_the_configuration_names(self):
        files = oci_files(*self.layers, pack=lambda tar: tar + bytes(512))
        self.write("i.tar", layer_of(files))
        self.assertIn("its tar has the digest", self.tool("list", "i.tar", status=3).stderr)

    def test_a_part_that_is_missing_cut_or_outside(self):
        files = oci_files(*self.layers)
        name = next(name for name, data in files.items() if data.startswith(b"\x1f"))
        outside = self.write("outside", files[name])
        self.write("cut.tar", layer_of({**files, name: files[name][:-9]}))
        self.write("link.tar", layer_of({**files, name: link(str(outside))}))
        self.write_all("d", files)
        (self.folder / "d" / name).unlink()
        (self.folder / "d" / name).symlink_to(outside)
        for path, words in ("cut.tar", "bytes, where"), ("link.tar", "missing"), ("d", "missing"):
            self.assertRegex(self.tool("list", path, status=3).stderr, f"layer 1 .*{words}")
        whole = layer_of(files)
        for size in range(512, whole.rindex(b"1.0.0"), 1536):
            self.write("short.tar", whole[:size])
            self.assertIn(("short.tar", "damaged"), self.statuses("short.tar", status=3))

    def test_a_manifest_cannot_name_a_file_outside(self):
        tar = self.write("layer.tar", layer_of({"k.so": self.code})).read_bytes()
        files = docker_files(tar)
        (entry,) = json.loads(files["manifest.json"])
        files["manifest.json"] = json.dumps([{**entry, "Layers": ["../layer.tar"]}])
        self.write_all("d", files)
        self.assertIn("missing", self.tool("list", "d", status=3).stderr)

    def test_one_of_several_images_is_chosen_by_name(self):
        layout = Layout()
        new = layout.manifest({"new.so": self.code})
        layout.add(layout.manifest({"old.so": self.old}), "docker.io/library/app:1")
        layout.add(new, "app:latest").add(new, "also")
        self.write("i.tar", layer_of(layout.files()))
        self.write_all("d", layout.files())
        stderr = self.tool("list", "i.tar", status=3).stderr
        self.assertIn("--tag: docker.io/library/app:1, app:latest, also", stderr)
        for name, member in ("app:1", "/old.so"), ("1", "/old.so"), ("app", "/new.so"):
            self.assertEqual(self.paths("i.tar", "--tag", name), [member])
            self.assertEqual(self.paths(f"i.tar:{name}", f"d:{name}"), [member] * 2)
        self.assertEqual(self.paths("d", "--tag", new["digest"][:19]), ["/new.so"])
        self.assertIn("no image called 'pp:1'", self.tool("list", "d:pp:1", status=3).stderr)
        self.tool("diff", "d:app", "d:app:1", status=1)
        self.tool("doctor", "d:app:1", "--gpu", "A100", status=1)
        self.tool("doctor", "i.tar", "--tag", "app", "--gpu", "A100")
        self.assertIn("No such file", self.tool("list", "built.so:app", status=3).stderr)

    def test_the_platform_follows_the_host_of_the_gpu(self):
        layout = Layout()
        index = layout.index(
            {**layout.blob("x", b"<a/>"), "mediaType": "application/xml"},
            layout.manifest({"first.so": self.code}),
            layout.manifest({"second.so": self.code}),
            layout.manifest({"arm.so": self.code}, architecture="arm64"),
        )
        self.write("i.tar", layer_of(layout.add(index).files()))
        self.assertEqual(self.paths("i.tar", "--platform", "linux/amd64"), ["/first.so"])
        (file,) = self.json("i.tar", "--gpu", "GH200")["files"]
        self.assertEqual(file["member"], "/arm.so")

    def test_a_platform_is_chosen_and_attestations_are_no_images(self):
        layout = Layout()
        statement = {**layout.blob("x", b"{}"), "mediaType": "application/vnd.in-toto+json"}
        attestation = {"config": layout.blob("config.v1+json", b"{}"), "layers": [statement]}
        absent = {"digest": digest_of(b"not copied"), "size": 10}
        index = layout.index(
            layout.manifest({"other.so": self.old}, architecture=OTHER),
            layout.manifest({"ours.so": self.code}, architecture=OURS),
            layout.blob("manifest.v1+json", attestation),
            absent,
        )
        self.write("i.tar", layer_of(layout.add(index).files()))
        report = self.json("list", "i.tar")
        self.assertEqual([file["member"] for file in report["files"]], ["/ours.so"])
        self.assertIn(f"skipped linux/{OTHER}", report["warnings"][0])
        for name in f"linux/{OTHER}", {"arm64": "aarch64", "amd64": "x86_64"}[OTHER]:
            self.assertEqual(self.paths("i.tar", "--platform", name), ["/other.so"])
        stderr = self.tool("list", "i.tar", "--platform", "linux/arm", status=3).stderr
        self.assertIn(f"--platform: linux/{OTHER}, linux/{OURS}", stderr)
        self.write("one.tar", image_of({"k.so": self.code}, architecture=OTHER))
        self.assertEqual(self.paths("one.tar"), ["/k.so"])
        check = self.json("check", "one.tar", "--gpu", "A100", "--tag", "no", status=3)
        self.assertEqual(check["findings"][0]["remedy"], "")
        layout = Layout()
        index = layout.index(absent, layout.manifest({"k.so": self.code}, architecture=OTHER))
        self.write("half.tar", layer_of(layout.add(index).files()))
        self.assertIn("does not hold", self.json("list", "half.tar")["warnings"][0])
        self.assertIn("docker save", self.tool("list", "app:1", status=3).stderr)

    def test_indexes_that_multiply_meet_a_limit(self):
        layout = Layout()
        entry = layout.manifest({"k.so": self.code})
        for _ in range(7):
            entry = layout.index(*[entry] * 20)
        self.write("i.tar", layer_of(layout.add(entry).files()))
        self.assertEqual(self.statuses("i.tar", status=3), [("i.tar", "over-limit")])
