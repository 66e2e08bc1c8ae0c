"""What happens on the disk: links, modes, package records, and failures to write."""

import hashlib
import json
import os
import resource
import signal
import subprocess

from harness import TOOL
from slimming import SlimTest, record_line

SITE = "env/lib/python3.11/site-packages"
LIBRARY = f"{SITE}/k/libk.so"
RECORD = f"{SITE}/k-1.0.dist-info/RECORD"


class Installing(SlimTest):
    def setUp(self):
        super().setUp()
        self.path = self.library(LIBRARY, self.CODE)
        self.path.chmod(0o751)
        self.old = self.path.read_bytes()
        self.write(f"{SITE}/k/a.py", "pass\n")
        self.write(RECORD, self.record_for(self.old))
        self.path.with_name("libk.so.1").symlink_to("libk.so")

    @staticmethod
    def record_for(data):
        return f"k/a.py,sha256=x,5\n{record_line('k/libk.so', data)}\nk-1.0.dist-info/RECORD,,\n"

    def assert_slimmed(self, top="env"):
        path = self.folder / LIBRARY.replace("env", top)
        self.assertEqual((self.targets(path), path.stat().st_mode & 0o777), (["sm_90"], 0o751))
        self.assertEqual(
            self.read(RECORD.replace("env", top)).decode(), self.record_for(path.read_bytes())
        )
        self.assertEqual(os.readlink(path.with_name("libk.so.1")), "libk.so")

    def test_a_dry_run_changes_nothing(self):
        before = self.snapshot()
        self.assertEqual(self.slim("env", "--dry-run")["outcome"], "slimmed")
        self.assertEqual(self.snapshot(), before)

    def test_a_folder_is_copied_whole(self):
        before = self.snapshot("env")
        self.slim("env", "-o", "out")
        self.assert_slimmed("out")
        self.assertEqual(
            (self.snapshot("env"), self.snapshot("out").keys()), (before, before.keys())
        )

    def test_the_record_above_a_single_file_is_found(self):
        self.slim(self.path.with_name("libk.so.1"), "--in-place")
        self.assert_slimmed()

    def test_an_installers_cache_keeps_the_old_files(self):
        os.link(self.path, self.folder / "cached.so")
        os.link(self.folder / RECORD, self.folder / "cached-record")
        os.link(self.path, self.path.with_name("twin.so"))
        self.slim("env", "--in-place")
        self.assert_slimmed()
        self.assertEqual(self.read("cached.so"), self.old)
        self.assertEqual(self.read("cached-record").decode(), self.record_for(self.old))
        self.assertTrue(self.path.samefile(self.path.with_name("twin.so")))

    def test_condas_record_is_kept_right(self):
        entry = {"_path": LIBRARY[len("env/") :], "sha256": "of the package", "size_in_bytes": 1}
        record = {"name": "k", "files": [entry["_path"]], "paths_data": {"paths": [entry]}}
        self.write("env/conda-meta/k-1.0-0.json", json.dumps(record))
        self.slim("env", "--in-place")
        new = self.path.read_bytes()
        entry.update(size_in_bytes=len(new), sha256_in_prefix=hashlib.sha256(new).hexdigest())
        self.assertEqual(json.loads(self.read("env/conda-meta/k-1.0-0.json")), record)

    def test_what_a_link_leads_to_outside_stays(self):
        outside = self.write("outside.so", self.old)
        (self.folder / "env/link.so").symlink_to(outside)
        notes = {part["path"]: part["note"] for part in self.slim("env", "--in-place")["parts"]}
        self.assertIn("outside the input", notes["env/link.so"])
        self.assertEqual(outside.read_bytes(), self.old)

    def test_what_is_skipped_is_said(self):
        self.write("env/CMakeFiles/k.so", self.old)
        done = self.tool("slim", "env", "--gpu=H100", "--in-place", "--json")
        self.assertIn("CMakeFiles: skipped", done.stderr)
        self.assertIn("CMakeFiles: skipped", json.loads(done.stdout)["warnings"][0])

    def test_an_excluded_file_stays(self):
        self.slim("env", "--in-place", "--exclude", "libk*")
        self.assertEqual(self.path.read_bytes(), self.old)

    def test_an_output_that_would_lose_data_is_refused(self):
        self.write("full/file", "")
        before = self.snapshot()
        for path, output in ((LIBRARY, LIBRARY), ("env", "env/out"), ("env", "full")):
            self.tool("slim", path, "--gpu=H100", "-o", output, status=2)
        self.assertEqual(self.snapshot(), before)

    def test_a_lone_file_that_fails_replaces_nothing(self):
        self.write("cut.so", self.old[:-99])
        self.assertEqual(self.slim("cut.so", "-o", LIBRARY, status=3)["outcome"], "failed")
        self.assertEqual(self.path.read_bytes(), self.old)

    def test_a_folder_for_a_file_is_made(self):
        self.slim(LIBRARY, "-o", "new/")
        self.assertEqual(self.targets("new/libk.so"), ["sm_90"])

    def test_a_full_disk_leaves_all_as_it_was(self):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        before = self.snapshot()
        for target in (["--in-place"], ["-o", "out"]):
            done = self.tool("slim", "env", "--gpu=H100", *target, status=3, preexec_fn=limit_files)
            self.assertRegex(done.stderr, "libk.so.*File too large")
            self.assertEqual(self.snapshot(), before)

    def test_ctrl_c_leaves_each_file_old_or_new(self):
        paths = [self.write(f"many/{number}.so", self.old) for number in range(300)]
        first = self.folder / "many/0.so"
        with subprocess.Popen(
            [TOOL, "slim", "many", "--gpu=H100", "--in-place"],
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as process:
            while process.poll() is None and first.stat().st_size == len(self.old):
                pass
            process.send_signal(signal.SIGINT)
        self.slim(LIBRARY, "--in-place")
        left = self.snapshot("many")
        self.assertEqual(len(left), len(paths))
        self.assertLessEqual(set(left.values()), {self.old, self.path.read_bytes()})
