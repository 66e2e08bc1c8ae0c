"""For tests that use the project as an outsider does: from its last commit, in another folder."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import ROOT, ToolTest, cubin, fatbin, ptx


def run(*command, **options):
    options.setdefault("timeout", 600)
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    if done.returncode != 0:
        raise AssertionError(f"{command} ended with {done.returncode}:\n{done.stdout}")
    return done.stdout


class OutsideTest(ToolTest):
    @classmethod
    def setUpClass(cls):
        cls.work = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.work)
        cls.clone = cls.work / "clone"
        # A repository of its own, since git hangs when pip clones a shallow one.
        run("git", "archive", "--prefix=clone/", "-o", cls.work / "head.tar", "HEAD", cwd=ROOT)
        run("tar", "-xf", "head.tar", cwd=cls.work)
        author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        for step in (["init"], ["add", "--force", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
            run("git", *author, *step, cwd=cls.clone)

    def setUp(self):
        super().setUp()
        for name in ("LD_LIBRARY_PATH", "PYTHONPATH"):
            self.env.pop(name, None)
        self.sample = self.library("libfoo.so", fatbin(cubin(80), cubin(90)), fatbin(ptx(90)))

    def assert_tools_work(self, folder):
        """Both commands are binaries, and the first does the main job."""
        for name in ("fatinspect", "fatinspect-smoke"):
            self.assertEqual((folder / name).read_bytes()[:4], b"\x7fELF")
        tool = folder / "fatinspect"
        self.assertIn("smoke", self.tool("smoke", "--help", program=tool).stdout)
        done = self.tool(self.sample, "--gpu", "V100,A100,H100", "--json", program=tool)
        answers = json.loads(done.stdout)["files"][0]["verdicts"]
        self.assertEqual([answer["verdict"] for answer in answers], ["none", "partial", "jit"])
        record = json.loads(self.tool("trace", "--json", "true", program=tool).stdout)
        self.assertIn("No traced process loaded", record["findings"][0]["message"])
