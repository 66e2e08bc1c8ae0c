"""Finding the environment and the owners of its files, containers, and bad input."""

import json
import os
import struct

from installations import NO_IMAGE, SITE, DoctorTest, code

A100 = ("--gpu", "A100")


class Finding(DoctorTest):
    def setUp(self):
        super().setUp()
        self.torch(code(80))
        self.base = self.program("base/bin/python3.11", b"\x7fELF")
        (self.folder / "base/bin/python3").symlink_to("python3.11")
        self.python = self.folder / "env/bin/python3"
        self.python.parent.mkdir()
        self.python.symlink_to(self.base)
        self.wheel_in("base/lib/python3.11/site-packages", "system-1")
        self.wheel_in("base/lib/python3.9/site-packages", "stale-1")
        self.wheel_in("home/.local/lib/python3.11/site-packages", "user-1")

    def wheel_in(self, site, name):
        self.wheel(name, self.shared(f"{site}/{name[:-2]}_ops.so", code(80)), site=site)

    def packages(self, *args):
        return sorted(fact["package"] for fact in self.facts(self.doctor(*A100, *args), "package"))

    def test_variables(self):
        self.env["CONDA_PREFIX"] = f"{self.folder}/home"
        self.assertEqual(self.packages(), ["user 1"])
        self.env["VIRTUAL_ENV"] = f"{self.folder}/env"
        self.assertEqual(self.packages(), ["torch 1.9.0"])

    def test_a_virtualenv_on_path(self):
        self.env["PATH"] = f"/nowhere:{self.python.parent}"
        self.assertEqual(self.packages(), ["torch 1.9.0"])

    def test_a_link_into_a_virtualenv(self):
        (self.folder / "bin").mkdir()
        (self.folder / "bin/python3").symlink_to("../env/bin/python3")
        self.assertEqual(self.packages(), ["torch 1.9.0"])

    def test_wrappers(self):
        for body in (
            f'# not {self.base}\nexec "{self.python}" "$@"',
            f'. {self.folder}/env/bin/activate\nexec python "$@"',
            f'VENV={self.folder}/env\nexec $VENV/bin/python "$@"',
        ):
            self.program("bin/python3", f"#!/bin/sh\n{body}\n")
            self.assertEqual(self.packages(), ["torch 1.9.0"], body)

    def test_a_wrapper_that_cannot_be_followed(self):
        self.program("bin/python3", '#!/bin/sh\nexec "$(pick)" "$@"\n')
        self.assertIn(
            "Name the folder of the environment", self.tool("doctor", *A100, status=3).stderr
        )

    def test_a_pyenv_shim(self):
        self.env["PATH"] = str(
            self.program("pyenv/shims/python3", "#!/bin/sh\nexec pyenv\n").parent
        )
        self.write("pyenv/version", "3.11\n")
        (self.folder / "pyenv/versions").mkdir()
        (self.folder / "pyenv/versions/3.11").symlink_to(self.folder / "base")
        (self.folder / "pyenv/versions/mine").symlink_to(self.folder / "env")
        self.assertEqual(self.packages(), ["system 1", "user 1"])
        self.write(".python-version", "mine\n")
        self.assertEqual(self.packages(), ["torch 1.9.0"])

    def test_a_plain_interpreter(self):
        self.env["PATH"] = str(self.base.parent)
        self.assertEqual(self.packages(), ["system 1", "user 1"])

    def test_system_site_packages(self):
        self.write("env/pyvenv.cfg", "include-system-site-packages = true\n")
        self.assertEqual(self.packages("env"), ["system 1", "torch 1.9.0", "user 1"])

    def test_a_package_that_is_linked_in(self):
        self.shared("store/ops/ops.so", code(80))
        (self.folder / SITE / "ops").symlink_to(self.folder / "store/ops")
        (self.folder / SITE / "loop").symlink_to("..")
        self.wheel("ops-2", self.folder / SITE / "ops/ops.so")
        self.assertEqual(self.packages("env"), ["ops 2", "torch 1.9.0"])

    def test_patterns(self):
        self.assertEqual(self.packages("base", "--exclude", ".local"), ["stale 1", "system 1"])
        self.assertEqual(self.packages("base", "--include", "python3.9"), ["stale 1"])

    def test_a_pattern_includes_by_a_link_and_is_named_if_it_matches_nothing(self):
        self.shared("libs/libk.so.1.2", code(70))
        (self.folder / "libs/libk.so").symlink_to("libk.so.1.2")
        done = self.tool("doctor", "libs", *A100, "--include=libk.so", "--include=typo", status=1)
        self.assertIn("cannot-run", done.stdout)
        unmatched = "The include pattern 'typo', which matches no binary that was found."
        self.assertIn(unmatched, done.stdout)
        self.assertNotIn("pattern 'libk.so'", done.stdout)

    def test_a_pattern_includes_by_a_link_that_only_the_loader_follows(self):
        library, name = self.shared("libs/libold.so", code(70)), "libcublas.so.12"
        self.shared("libs/libuser.so", code(80), needs=[name], runpath="$ORIGIN/../links")
        (self.folder / "links").mkdir()
        (self.folder / "links" / name).symlink_to(self.folder / library)
        patterns = ("--include=libuser.so", f"--include={name}")
        self.assertIn("libold.so", self.tool("doctor", "libs", *A100, *patterns, status=1).stdout)

    def test_conda_and_pip_over_it(self):
        site = "conda/lib/python3.11/site-packages"
        path = self.shared(f"{site}/torch/libtorch_cuda.so", code(80))
        self.env["PYTHONNOUSERSITE"] = "1"
        self.shared("conda/pkgs/old/libold.so", code(70))
        self.shared("conda/envs/other/libother.so", code(70))
        self.conda("conda", "pytorch-1.9.0-cuda111_0", path)
        self.wheel("torch-1.9.0", path, site=site, installer="conda")
        self.assertEqual(self.packages("conda"), ["pytorch 1.9.0"])
        self.wheel("torch-1.9.0", path, site=site)
        self.assertEqual(self.packages("conda"), ["torch 1.9.0"])

    def test_a_conda_record_is_read_as_json(self):
        self.shared('conda/lib/libé"k.so', code(80))
        decoy = {"about": '"files": ["x"]', "link": {"files": ["lib/other.so"]}, "size": 10**30}
        record = json.dumps({**decoy, "files": [7, 'lib/libé"k.so']})
        self.write("conda/conda-meta/k-1.0-0.json", record)
        self.assertEqual(self.packages("conda"), ["k 1.0"])
        for cut in (0, 30, len(record) - 3):
            self.write("conda/conda-meta/k-1.0-0.json", record[:cut])
            text = self.tool("doctor", "conda", *A100).stdout
            self.assertIn(
                "The list of files in conda-meta/k-1.0-0.json: it is not valid JSON", text
            )


class Containers(DoctorTest):
    def setUp(self):
        super().setUp()
        self.torch(code(80), site="image/usr/lib/python3/dist-packages", needs=["libcudnn.so.77"])
        self.write("image/etc/ld.so.conf", "include /etc/ld.so.conf.d/*.conf\ninclude ld.so.conf\n")
        (self.folder / "image/usr/local").mkdir()
        (self.folder / "image/usr/local/cuda").symlink_to("/opt/cuda-12")

    def found(self):
        (fact,) = self.facts(self.doctor("image", *A100), "library")
        return fact["path"].removeprefix(f"{self.folder}/image"), fact["note"]

    def test_its_own_configuration_and_links(self):
        self.shared("image/opt/cuda-12/lib/libcudnn.so.77")
        self.write("image/etc/ld.so.conf.d/cuda.conf", "# CUDA\n/usr/local/cuda/lib\n")
        self.assertEqual(
            self.found(), ("/opt/cuda-12/lib/libcudnn.so.77", "libcudnn.so.77, through ld.so.conf")
        )

    def test_its_own_cache(self):
        self.shared("image/opt/lib/libcudnn.so.77")
        header = struct.pack("<20sI24x", b"glibc-ld.so.cache1.1", 1 << 30)
        entries = struct.pack("<III12x", 0, 96, 1 << 31) + struct.pack("<III12x", 0, 105, 96)
        self.write("image/etc/ld.so.cache", header + entries + b"/opt/lib/libcudnn.so.77\0")
        self.assertEqual(self.found()[1], "libcudnn.so.77, through ld.so.cache")

    def test_nothing_of_the_host_counts(self):
        host = self.shared("host/libcudnn.so.77")
        self.env["LD_LIBRARY_PATH"] = str(host.parent)
        (self.folder / "image/usr/lib/libcudnn.so.77").symlink_to(host)
        (self.folder / "image/lib").symlink_to("../host")
        self.nvcc("cuda/bin/nvcc", "10.2")
        self.assert_codes(self.doctor("image", *A100, status=1), "error missing-library")

    def test_its_own_nvcc(self):
        self.nvcc("image/opt/cuda-12/bin/nvcc", "12.1")
        report = self.doctor("image", *A100, status=1)
        self.assert_codes(report, "error missing-library", "warning nvcc-mismatch")


class BadInput(DoctorTest):
    def test_wrong_usage(self):
        self.write("file", "")
        self.assertIn("not a folder", self.tool("doctor", "file", *A100, status=2).stderr)
        self.assertIn("not both", self.tool("doctor", "env", "--pid", "1", status=2).stderr)
        self.assertIn("no python3", self.tool("doctor", *A100, status=2).stderr)

    def test_a_missing_folder(self):
        self.assertRegex(self.tool("doctor", "gone", *A100, status=3).stderr, "gone.*No such file")

    def test_a_damaged_library_hides_no_other(self):
        path = self.torch(code(80))
        path.write_bytes(path.read_bytes()[:5000])
        self.shared("env/lib/libold.so", code(70))
        report = self.doctor("env", *A100, status=3)
        self.assert_codes(report, "error cannot-run", "error damaged")
        self.assertEqual(report["findings"][1]["package"], "torch 1.9.0")

    def test_odd_files_and_records(self):
        self.torch(code(80))
        os.mkfifo(self.folder / SITE / "pipe.so")
        (self.folder / SITE / "loop.so").symlink_to("loop.so")
        self.write(f"{SITE}/script.so", "INPUT(-lfoo)")
        self.write(f"{SITE}/.dist-info/RECORD", '"\n,\n"a,b.so",,\n' + "x" * 9000 + ".so,,1")
        self.write(f"{SITE}/bare.dist-info", "")
        self.write("env/conda-meta/-.json", '{"files": ["lib/a.so", "\\')
        report = self.doctor("env", *A100)
        self.assert_codes(report)
        self.assertEqual(len(self.facts(report, "binary")), 1)

    def test_names_stay_plain_text(self):
        self.wheel("ev\x1bil-1", self.shared(f"{SITE}/\x1b[2J.so", code(70), soname="a.so"))
        text = self.tool("doctor", "env", *A100, status=1).stdout
        self.assertNotIn("\x1b", text)
        self.assertIn("ev\\x1bil 1", text)

    def test_an_empty_cuda_library_is_damaged(self):
        self.write("env/lib/libcudnn.so.9", "")
        self.assert_codes(self.doctor("env", *A100, status=3), "error damaged")

    def test_another_empty_library_only_prevents_the_all_clear(self):
        self.torch(code(80))
        self.write("env/lib/libfixture.so", "")
        report = self.doctor("env", *A100, "--error", NO_IMAGE)
        self.assertIn("it is empty", self.facts(report, "unchecked")[0]["note"])
        self.assertIn("there may still be one", report["conclusion"])
