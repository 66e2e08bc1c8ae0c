"""A container image gives the same result as the folder that umoci unpacks from it.

FATINSPECT_STACKS says how many random stacks of layers to try, and FATINSPECT_SEED the first.
"""

import json
import os
import random
import shutil
import subprocess

from containers import FOLDER, IMAGES, hard_link, layer_of, link, needs
from harness import TOOL, cubin, fatbin
from inputs import InputTest

STACKS = int(os.environ.get("FATINSPECT_STACKS", 15))
FIRST_SEED = int(os.environ.get("FATINSPECT_SEED", 0))
FOLDERS, FILES = ["a", "b", "lib"], ["k.so", "l.so", "data"]
FORMS = {
    "oci.tar": ["oci-archive:oci.tar"],
    "docker.tar": ["docker-archive:docker.tar:app:1"],
    "zstd": ["--dest-compress-format=zstd", "oci:zstd:app"],
    "flat": ["dir:flat"],
}


@IMAGES
@needs("umoci", "skopeo")
class AsUmoci(InputTest):
    def run_program(self, *command, check=True):
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        self.assertFalse(check and done.returncode, done.stderr)
        return not done.returncode

    def remove(self, *names):
        for path in (self.folder / name for name in names):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)

    def unpack(self, tag, check=True):
        self.remove("bundle")
        command = "umoci", "unpack", "--rootless", "--image", f"layout:{tag}", "bundle"
        return self.run_program(*command, check=check)

    def start(self):
        self.remove("layout")
        self.run_program("umoci", "init", "--layout", "layout")
        self.run_program("umoci", "new", "--image", "layout:app")
        self.serial = 0

    def new_file(self):
        """Each has a size of its own, by which it is known."""
        self.serial += 1
        return fatbin(cubin(80 if self.serial % 3 else 75)) + bytes(8 * self.serial)

    def path(self, chance, names):
        return "/".join([*chance.choices(FOLDERS, k=chance.randrange(3)), chance.choice(names)])

    def random_entry(self, chance, existing):
        kind = chance.choices(range(7), [9, 3, 3, 3, 1, 2, 1])[0]
        if kind == 1:
            return self.path(chance, FOLDERS), FOLDER
        if kind == 2:
            start = chance.choice(["", "/", "../", "../../../"])
            names = chance.choice([FOLDERS, FILES])
            return self.path(chance, names), link(start + self.path(chance, names))
        if kind == 3:
            return self.path(chance, [f".wh.{name}" for name in FOLDERS + FILES]), b""
        if kind == 4:
            return self.path(chance, FOLDERS) + "/.wh..wh..opq", b""
        if kind == 5 and existing:
            return self.path(chance, FILES), hard_link(chance.choice(existing))
        return self.path(chance, FOLDERS if kind == 6 else FILES), self.new_file()

    def real_files(self):
        root = self.folder / "bundle" / "rootfs"
        found = (os.path.join(at, name) for at, _, names in os.walk(root) for name in names)
        return sorted(os.path.relpath(path, root) for path in found if not os.path.islink(path))

    def add_random_layer(self, chance):
        """Draws layers until umoci can unpack one: it refuses a file in place of a folder."""
        self.unpack("app")
        existing = self.real_files()
        while True:
            entries = [self.random_entry(chance, existing) for _ in range(chance.randint(1, 7))]
            self.write("layer.tar", layer_of(entries))
            add = "umoci", "raw", "add-layer", "--image", "layout:app", "--tag"
            self.run_program(*add, "trial", "layer.tar")
            if self.unpack("trial", check=False):
                return self.run_program(*add, "app", "layer.tar")

    def result(self, path, prefix):
        done = subprocess.run(
            [TOOL, "check", path, "--gpu", "A100", "--json"],
            cwd=self.folder,
            capture_output=True,
        )
        report = json.loads(done.stdout)
        files = [
            (file["path"].removeprefix(prefix), file["size"], file["status"], file["verdicts"])
            for file in report["files"]
        ]
        return done.returncode, files

    def assert_as_unpacked(self, converts):
        self.unpack("app")
        root = self.folder / "bundle" / "rootfs"
        # In a folder, links lead to this machine's files. They add no file in a container.
        for at, folders, files in os.walk(root):
            for path in (os.path.join(at, name) for name in folders + files):
                if os.path.islink(path):
                    os.unlink(path)
        expected = self.result("bundle/rootfs", "bundle/rootfs")
        self.assertEqual(self.result("layout:app", "layout:app!"), expected)
        for name, target in FORMS.items() if converts else ():
            self.remove(name)
            self.run_program("skopeo", "--insecure-policy", "copy", "oci:layout:app", *target)
            self.assertEqual(self.result(name, name + "!"), expected, name)
        return len(expected[1])

    def test_random_stacks_of_layers(self):
        count = 0
        for seed in range(FIRST_SEED, FIRST_SEED + STACKS):
            with self.subTest(seed=seed):
                chance = random.Random(seed)
                self.start()
                for _ in range(chance.randint(2, 6)):
                    self.add_random_layer(chance)
                count += self.assert_as_unpacked(converts=seed % 5 == 0)
        self.assertGreater(count, STACKS)

    def test_layers_that_umoci_makes_from_changes(self):
        self.start()
        root = self.folder / "bundle" / "rootfs"
        steps = [
            lambda: [self.write(root / name, self.new_file()) for name in ("a/k.so", "b/c/l.so")],
            lambda: os.link(root / "a/k.so", root / "b/same.so"),
            lambda: shutil.rmtree(root / "b/c"),
            lambda: ((root / "a/k.so").unlink(), self.write(root / "a/k.so", self.new_file())),
        ]
        for step in steps:
            self.unpack("app")
            step()
            self.run_program("umoci", "repack", "--image", "layout:app", "bundle")
        self.write("more/new.so", self.new_file())
        self.run_program("umoci", "insert", "--rootless", "--image", "layout:app", "more", "/opt")
        self.assertEqual(self.assert_as_unpacked(converts=True), 3)
