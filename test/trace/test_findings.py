"""What the report of a trace says."""

import json
import struct

from harness import ROOT, cubin, fatbin, ptx
from tracing import TraceTest


class Findings(TraceTest):
    def test_a_sound_run(self):
        record = self.trace("launch(look_up('libgood.so'), 3)")
        self.assertEqual((record["passed"], record["findings"]), (True, []))
        self.assertEqual(self.launches(record), {("libgood.so", "probe"): 3})
        self.assertEqual([(g["gpu"], g["driver"]) for g in record["gpus"]], [("sm_90", "13.0")])
        self.assertRegex(self.done.stderr, r"No kernel failed\.(?s:.*) 1 +3 +- +libgood.so\n$")

    def test_a_kernel_with_no_image_is_named_with_its_file_and_package(self):
        site = "env/lib/python3.11/site-packages"
        self.registered(f"{site}/old/libold.so", fatbin(cubin(80)))
        self.write(f"{site}/old-1.2.dist-info/RECORD", "old/libold.so,,\n")
        self.write(f"{site}/old-1.2.dist-info/METADATA", "Name: old\nVersion: 1.2\n")
        record = self.trace(f"for p in 'libgood.so', '{site}/old/libold.so': launch(look_up(p))")
        (found,) = record["findings"]
        self.assertEqual(
            (found["severity"], found["subject"], found["path"], found["package"]),
            ("error", "probe", f"{self.folder}/{site}/old/libold.so", "old 1.2"),
        )
        self.assertRegex(found["message"], "error 209.*verdict on that GPU is `none`.*only sm_80")
        self.assertIn("sm_90", found["remedy"])
        self.assertFalse(record["passed"])

    def test_a_load_that_the_program_tries_and_survives_is_a_note(self):
        script = f"launch(load('cuModuleLoadData', {fatbin(cubin(80))}))"
        record = self.trace(script)
        self.assertEqual([found[:2] for found in self.findings(record)], [("note", "load-failed")])
        self.assertIn("only sm_80", record["findings"][0]["message"])
        record = self.trace(script + "; sys.exit(1)", status=1)
        self.assertEqual([found[:2] for found in self.findings(record)], [("error", "load-failed")])

    def test_a_load_with_a_fallback_is_not_blamed_for_the_programs_end(self):
        tries = "".join(f"launch(load('cuModuleLoadData', {fatbin(cubin(a))}));" for a in (80, 90))
        record = self.trace(tries + "sys.exit(1)", status=1)
        self.assertEqual([f[:2] for f in self.findings(record)], [("note", "load-failed")])

    def test_a_fallback_on_other_code_leaves_a_warning_if_the_program_fails(self):
        tries = (fatbin(cubin(80)), b".version 8.0" * 2)
        script = "".join(f"launch(load('cuModuleLoadData', {code}));" for code in tries)
        record = self.trace(script + "sys.exit(1)", status=1)
        self.assertEqual(self.findings(record)[0][:2], ("warning", "load-failed"))

    def test_files_of_one_name_are_told_apart(self):
        self.registered("d/libgood.so", fatbin(cubin(80)))
        self.trace("for p in 'libgood.so', 'd/libgood.so': launch(look_up(p))")
        self.assertRegex(self.done.stderr, r"/libgood.so\n.*/d/libgood.so, with a failed call\n$")

    def test_a_launched_stub(self):
        self.registered("libstub.so", fatbin(ptx(90, (8, 0), body="trap;")))
        self.assertNotIn("stub-launched", str(self.trace("look_up('libstub.so')")))
        record = self.trace("launch(look_up('libstub.so'), 2)")
        self.assertIn(("warning", "stub-launched", "libstub.so"), self.findings(record))
        self.assertTrue(record["files"][0]["kernels"][0]["stub"])
        self.assertIn("__CUDA_ARCH__", record["findings"][0]["remedy"])

    def test_time_spent_compiling_is_laid_to_its_library(self):
        self.registered("libptx.so", fatbin(ptx(80)))
        record = self.trace("for p in 'libgood.so', 'libptx.so': launch(look_up(p))")
        self.assertEqual([found[1:] for found in self.findings(record)], [("jit", "libptx.so")])
        times = {f["path"].split("/")[-1]: f["jit_nanoseconds"] for f in record["files"]}
        self.assertEqual(times["libgood.so"], 0)
        self.assertGreaterEqual(times["libptx.so"], 30_000_000)

    def test_code_from_memory_is_laid_to_the_library_that_loaded_it(self):
        (file,) = self.trace("launch(load('cuModuleLoadData', b'.version 8.0' * 2))")["files"]
        self.assertTrue(file["run_time"])
        self.assertRegex(file["path"], "ffi|ctypes")

    def test_a_load_by_path(self):
        self.write("k.fatbin", fatbin(cubin(90)))
        (file,) = self.trace("launch(load('cuModuleLoad', b'k.fatbin'))")["files"]
        self.assertEqual(file["path"], str(self.folder / "k.fatbin"))
        self.assertEqual(file["kernels"][0]["verdict"], "native")
        self.assertRegex(file["loader"], "ffi|ctypes")

    def test_a_kernel_that_fails_as_it_runs(self):
        record = self.trace("launch(look_up('libgood.so', 'trap')); driver.cuCtxSynchronize()")
        self.assertEqual(self.findings(record), [("error", "kernel-failed", "libgood.so")])
        self.assertRegex(record["findings"][0]["message"], "error 715.*last kernel launched.*trap")

    def test_a_refused_launch_is_not_counted(self):
        record = self.trace("k = look_up('libgood.so'); launch(k, 2); launch(k, threads=2000)")
        self.assertEqual(self.findings(record), [("warning", "launch-failed", "libgood.so")])
        self.assertEqual(self.launches(record), {("libgood.so", "probe"): 2})

    def test_a_file_that_has_changed_is_not_judged(self):
        record = self.trace("launch(look_up('libgood.so')); os.utime('libgood.so', (1, 1))")
        self.assertEqual(self.findings(record), [("note", "not-judged", "libgood.so")])

    def test_names_stay_plain_text(self):
        record = self.trace(r"look_up('libold.so', 'a\x1b[2J\nb')")
        self.assertEqual(record["findings"][0]["subject"], "a\x1b[2J\nb")
        self.assertNotIn("\x1b", self.done.stderr)


class Records(TraceTest):
    def test_the_size_follows_kernels_and_not_launches(self):
        script = """
for name in 'abc'[:%d]:
    launch(look_up('libgood.so', name), %d)
print(open(os.environ['FATINSPECT_TRACE_LOG'], 'rb').read(12)[8:].hex())"""

        def used(kernels, times):
            self.trace(script % (kernels, times))
            return struct.unpack("<I", bytes.fromhex(self.done.stdout))[0]

        self.assertEqual(used(1, 10000), used(1, 99999))
        self.assertGreater(used(3, 10000), used(1, 10000))

    def test_show_gives_the_same_report_and_record(self):
        record = self.trace("for p in 'libgood.so', 'libold.so': launch(look_up(p))")
        self.assertEqual(
            "\n" + self.tool("trace", "--show", "run.json", status=1).stdout, self.done.stderr
        )
        self.assertEqual(self.json("trace", "--show", "run.json", status=1), record)

    def test_a_record_of_version_1_opens_whole(self):
        path = ROOT / "test/fuzz/seeds/trace.version-1"
        self.assertEqual(self.json("trace", "--show", path, status=1), json.loads(path.read_text()))

    def test_bad_records_are_refused_with_their_cause(self):
        record = self.trace("launch(look_up('libgood.so'))")
        for text, cause in [
            ("", "not a record"),
            (json.dumps(record)[:-9], "not a record"),
            (json.dumps({**record, "files": 1}), "not an array"),
            (json.dumps({**record, "trace_version": 2}), "version"),
        ]:
            self.write("bad.json", text)
            said = self.tool("trace", "--show", "bad.json", status=3).stderr
            self.assertRegex(said, f"bad.json: .*{cause}")
