"""`precompile` with NVIDIA's own ptxas and nvlink. Skipped without nvcc."""

import csv
import json
import re
import shutil
import struct
import subprocess

from harness import IMAGES, TOOL
from precompiling import PrecompileTest
from slimming import needs

LOOP = "\n#pragma unroll\nfor (int i = 0; i < 48; i++)"
HUNGRY = (
    f"__global__ void k(float *x) {{ float a[48]; {LOOP} a[i] = x[i] * x[i + 1] + 1; "
    f"__syncthreads(); {LOOP} x[i] = a[47 - i]; }}"
)


@needs("nvcc")
class RealCompilers(PrecompileTest):
    def setUp(self):
        super().setUp()
        self.ptxas = shutil.which("ptxas")
        self.write("k.cu", HUNGRY)

    def run_program(self, *command):
        return subprocess.check_output(command, cwd=self.folder, text=True)

    def nvcc(self, codes, *arguments):
        self.run_program("nvcc", "-gencode", f"arch=compute_80,code=[{codes}]", *arguments)

    def sections(self, path):
        """The machine code of the first cubin of a file."""
        self.tool("extract", path, "--kind", "cubin", "-o", f"{path}.d")
        (found,) = (self.folder / f"{path}.d").rglob("*.cubin")
        return re.findall(r"^  0x.*", self.run_program("readelf", "-x.text._Z1kPf", found), re.M)

    def test_stored_options_give_the_code_that_nvcc_makes(self):
        codes = []
        for number, flags in enumerate(([], ["-maxrregcount=24"], ["--fmad=false"], ["-G"])):
            self.nvcc("compute_80", *flags, "-c", "k.cu", "-o", f"{number}.o")
            self.nvcc("sm_90", *flags, "-c", "k.cu", "-o", f"reference{number}.o")
            self.precompile(f"{number}.o")
            codes.append(self.sections(f"{number}.o"))
            self.assertEqual(codes[-1], self.sections(f"reference{number}.o"), flags)
        self.assertEqual(len(set(map(tuple, codes))), 4)

    def test_the_entry_is_as_nvcc_writes_it(self):
        def header(path):
            """Of the last entry: what does not depend on its compression or on our mark."""
            data = self.read(path)
            at, size = 16, 0
            while at + size < len(data):
                at += size
                size = sum(struct.unpack_from("<IQ", data, at + 4))
            flags = struct.unpack_from("<Q", data, at + 0x28)[0] & ~0xA000
            return data[at : at + 4], data[at + 0x14 : at + 0x28], flags, data[at + 64 :][:length]

        for arch in (90, 120):
            if f"sm_{arch}" not in self.run_program("nvcc", "--list-gpu-code"):
                continue
            self.nvcc("compute_80", "-lineinfo", "-fatbin", "k.cu", "-o", "k.fatbin")
            self.nvcc(f"sm_{arch}", "-lineinfo", "-fatbin", "k.cu", "-o", "reference.fatbin")
            length = struct.unpack_from("<I", self.read("reference.fatbin"), 20)[0] - 64
            self.precompile("k.fatbin", gpu=f"sm_{arch}")
            self.assertEqual(header("k.fatbin"), header("reference.fatbin"))

    def linked(self):
        self.write("a.cu", "__device__ float f(float); __global__ void k(float *x) { *x = f(*x); }")
        self.write("b.cu", "__device__ float f(float x) { return x * 3; }")
        flags = ("-shared", "-Xcompiler=-fPIC", "-rdc=true", "-lineinfo")
        self.nvcc("sm_80,compute_80", *flags, "a.cu", "b.cu", "-o", "k.so")

    def test_separately_compiled_code(self):
        self.linked()
        self.assertEqual(self.answer("k.so", "H100")["verdict"], "jit")
        self.precompile("k.so", "-o", "first.so")
        self.precompile("k.so")
        self.assertEqual(self.answer("k.so", "H100", "--disable-jit")["verdict"], "native")
        self.assertEqual(self.read("k.so"), self.read("first.so"))

    def test_an_input_that_may_belong_to_either_of_two_links(self):
        """Nothing of dead.cu is in a linked image, and it needs a variable of the second link."""
        self.write("a.cu", "__global__ void a(int *x) { *x = 1; }")
        self.write("dead.cu", "extern __device__ int v; __device__ int dead() { return v; }")
        self.write("b.cu", "__device__ int v; __global__ void b(int *x) { *x = v; }")
        flags = ("-Xcompiler=-fPIC", "-rdc=true")
        self.nvcc("sm_80,compute_80", *flags, "-c", "a.cu", "dead.cu", "b.cu")
        self.nvcc("sm_80", *flags, "-dlink", "a.o", "-o", "first.o")
        self.nvcc("sm_80", *flags, "-dlink", "dead.o", "b.o", "-o", "second.o")
        self.run_program("c++", "-shared", "a.o", "dead.o", "b.o", "first.o", "second.o", "-ok.so")
        self.assertRegex(self.tool("list", "k.so").stdout, r"from dead.cu\n")
        self.assertEqual(self.precompile("k.so")["works"], "yes")

    def test_the_recorded_programs_need_no_jit_and_keep_their_faults(self):
        for name in ("programs", "relink"):
            self.run_program("mkdir", name)
            self.run_program("tar", "xf", IMAGES.parent / name / "files.tar.xz", "-C", name)
            with open(IMAGES.parent / name / "results.tsv") as table:
                results = {row["file"]: row["run"] for row in csv.DictReader(table, delimiter="\t")}
            before = self.verdicts(name)
            command = [TOOL, "precompile", name, "--gpu=H100@580", "--in-place", "--json"]
            done = subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True)
            for part in json.loads(done.stdout)["input"]["parts"]:
                if part["outcome"] in ("failed", "unsafe"):
                    self.assertIn("is too old", part["note"])
                    del before[part["path"]]
            after = self.verdicts(name)
            self.assertGreater(sum(verdict == "jit" for verdict in before.values()), 30)
            for path, verdict in before.items():
                if verdict == "jit":
                    self.assertEqual(after[path], "native", path)
                if re.search(r"\b(500|300)\b", results[path.partition("/")[2]]):
                    self.assertNotEqual(after[path], "native", path)

    def verdicts(self, folder):
        files = self.json("list", folder, "--gpu", "H100@580")["files"]
        return {file["path"]: file["verdicts"][0]["verdict"] for file in files}

    @needs("cuobjdump")
    def test_cuobjdump_sees_the_new_cubin(self):
        self.linked()
        self.precompile("k.so")
        self.assertEqual(self.run_program("cuobjdump", "-lelf", "k.so").count("sm_90"), 1)
        self.assertIn("_Z1kPf", self.run_program("cuobjdump", "-res-usage", "-arch=sm_90", "k.so"))
