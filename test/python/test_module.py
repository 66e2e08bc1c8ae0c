"""Files, devices and answers through the module."""

import errno
import gc
import io
import os
import pickle
import re
import sys
import zipfile

import fatinspect
from fatinspect import Device, Options, Status, Verdict
from harness import BUILD, IMAGES, ROOT, ToolTest, cubin, fatbin, image, ptx


def told(outcome):
    parts = [told(part) for part in outcome.parts]
    return outcome.works, outcome.works_from_driver, outcome.jit_size, parts


class Files(ToolTest):
    def test_a_library_is_walked(self):
        path = self.library("a.so", fatbin(cubin(80), ptx(80, (7, 4))), fatbin(cubin(90)))
        file = fatinspect.open(path)
        self.assertEqual((file.path, file.status, file.format), (str(path), Status.OK, "elf"))
        self.assertEqual((file.size, file.error), (path.stat().st_size, None))
        self.assertEqual(file.toolkit(), (12, 4))
        first, second = file.fatbins
        self.assertEqual(
            (second.index, second.section, second.role), (1, ".nv_fatbin", "registered")
        )
        self.assertEqual(second.offset, first.offset + first.size)
        self.assertEqual(
            [(i.index, i.kind, i.target, i.arch, i.ptx_version) for i in first.images],
            [(0, "cubin", "sm_80", 80, None), (1, "ptx", "compute_80", 80, (7, 4))],
        )
        self.assertEqual({first.images[0].fatbin, file.fatbins[0]}, {first})

    def test_an_outcome_does_not_depend_on_the_gpus_that_were_asked_before(self):
        self.library("own/a.so", fatbin(cubin(80)))
        self.library("own/b.so", fatbin(cubin(80), cubin(86)))
        self.library("mixed/a.so", fatbin(cubin(80)))
        self.library("mixed/b.so", fatbin(ptx(90, (8, 0), kernels=())))
        for folder in (self.folder / "own", self.folder / "mixed"):
            shared = fatinspect.scan(folder)
            for gpu in ("T4", "V100", "A100", "H100", "V100@470", "T4"):
                first, second = (
                    scan.outcome(gpu, quick=True) for scan in (shared, fatinspect.scan(folder))
                )
                self.assertEqual(told(first), told(second), gpu)
            self.assertEqual(shared.outcome("V100", quick=True).works, "no")

    def test_a_compressed_image_is_read(self):
        (packed,) = fatinspect.open(IMAGES / "cubin_90_130@size.fatbin").fatbins[0].images
        (stored,) = fatinspect.open(IMAGES / "cubin_90_130@none.fatbin").fatbins[0].images
        self.assertEqual((packed.compression, stored.compression), ("zstd", "none"))
        self.assertEqual((packed.read()[:4], packed.read()), (b"\x7fELF", stored.read()))
        self.assertLess(packed.stored_size, packed.size)

    def test_kernels_of_every_image_or_once_for_a_gpu(self):
        file = fatinspect.open_bytes(fatbin(cubin(80), cubin(90)))
        listed = [(kernel.image.target, kernel.answer) for kernel in file.kernels()]
        self.assertEqual(listed, [("sm_80", None), ("sm_90", None)])
        (kernel,) = file.kernels("H100")
        self.assertEqual((kernel.name, kernel.image.target), ("probe", "sm_90"))
        self.assertEqual((kernel.local, kernel.max_threads, kernel.is_stub), (0, None, False))
        self.assertGreater(kernel.registers, 0)
        self.assertEqual([k.answer.verdict for k in file.kernels("V100")], [Verdict.NONE])

    def test_a_device_link_gives_each_kernel_once(self):
        file = fatinspect.open(self.linked_library("k.so", fatbin(cubin(70)), fatbin(ptx(70))))
        linked, relocatable = file.fatbins
        self.assertEqual((linked.linked_into(), relocatable.linked_into().index), (None, 0))
        answer = file.answer("A100")
        self.assertEqual((answer.reason, answer.links_again), ("relinked", True))
        self.assertEqual([answer.counts(part) for part in file.fatbins], [False, True])
        self.assertEqual([k.image.target for k in file.kernels("A100")], ["compute_70"])
        self.assertEqual([k.image.target for k in file.kernels("V100")], ["sm_70"])

    def test_damage_is_an_error_with_a_place(self):
        path = self.write("cut.fatbin", image("cubin_90.fatbin")[:200])
        with self.assertRaisesRegex(fatinspect.Error, "cut.fatbin") as caught:
            fatinspect.open(path)
        error = pickle.loads(pickle.dumps(caught.exception))
        self.assertEqual((error.status, type(error.offset)), (Status.DAMAGED, int))

    def test_a_damaged_payload_is_never_passed_over(self):
        file = fatinspect.open(IMAGES / "cubin_90+ptx_80@first-spoilt-zstd.fatbin")
        for work in (file.verify, file.fatbins[0].kernels, file.fatbins[0].images[0].read):
            self.assertRaises(fatinspect.Error, work)
        answer = file.answer("H100", deep=True)
        self.assertEqual((answer.runs, answer.damage.status), (False, Status.DAMAGED))

    def test_a_scan_keeps_what_it_could_not_read(self):
        self.write("in/a.fatbin", fatbin(cubin(80)))
        self.write("in/b.fatbin", fatbin(cubin(80))[:100])
        self.write("in/notes.txt", "text")
        os.mkfifo(self.folder / "in/pipe")
        scan = fatinspect.scan(self.folder / "in", self.folder / "absent")
        self.assertEqual([file.status for file in scan], ["ok", "damaged", "unreadable"])
        self.assertIn("b.fatbin", str(scan.files[1].error))
        self.assertEqual((scan.other_count, len(scan.warnings)), (1, 1))
        self.assertFalse(scan.files[1].answer("A100"))

    def test_whether_files_packages_and_whole_inputs_work(self):
        self.library("site-packages/a/k.so", fatbin(cubin(80), ptx(80, (9, 2))))
        self.library("site-packages/b/k.so", fatbin(cubin(90)), fatbin(cubin(80)))
        scan = fatinspect.scan(self.folder / "site-packages")
        whole = scan.outcome("H100")
        self.assertEqual((whole.works, whole.works_from_driver), ("after-jit", 595))
        self.assertEqual(
            [(p.name, p.works) for p in whole.parts], [("a", "after-jit"), ("b", "yes")]
        )
        self.assertEqual(whole.jit_size, whole.parts[0].jit_size)
        answer = whole.parts[1].parts[0].file.answer("H100")
        self.assertEqual((answer.verdict, answer.works_from_cuda), ("partial", (12, 0)))
        self.assertTrue(answer.works and whole and not answer)
        self.assertFalse(scan.outcome("T4") or scan.outcome("T4").works)
        report = fatinspect.check(scan, gpus=["H100", "T4"])
        self.assertEqual([outcome.works for outcome in report.outcomes], ["after-jit", "no"])
        self.assertTrue(fatinspect.check(scan, gpus="H100"))
        self.assertFalse(fatinspect.check(scan, gpus="H100", deny="specialised"))
        diagnosis = fatinspect.doctor(self.folder, gpus="H100")
        self.assertEqual(diagnosis.outcomes[0].works_from_driver, 595)
        works = [fact.works() for fact in diagnosis.facts if fact.topic == "binary"]
        self.assertEqual(works, ["after-jit", "yes"])

    def test_a_member_knows_its_packages(self):
        self.library("k.o", fatbin(cubin(80)), flags=["-c"])
        self.tool("rc", "a!b.a", "k.o", program="ar")
        (file,) = fatinspect.scan(self.folder / "a!b.a")
        self.assertEqual((file.member, file.parent.path), ("k.o", str(self.folder / "a!b.a")))
        self.assertEqual((file.parent.member, file.parent.parent), (None, None))
        alone = fatinspect.open(self.folder / "k.o")
        self.assertEqual((alone.member, alone.parent), (None, None))

    def test_a_stream_is_read_as_a_file_is(self):
        class Trickle(io.BytesIO):
            def read(self, size):
                return super().read(min(size, 100))

        path = self.library("a.so", fatbin(cubin(80)))
        file = fatinspect.open_stream(Trickle(path.read_bytes()), "named")
        files = fatinspect.scan(io.BytesIO(path.read_bytes()), path).files
        gc.collect()
        self.assertEqual([f.path for f in (file, *files)], ["named", "(stream)", str(path)])
        self.assertEqual({f.fatbins[0].images[0].read() for f in (file, *files)}, {cubin(80)[64:]})

    def test_a_stream_that_fails_is_unreadable_and_not_damaged(self):
        for failure, words in ((OSError(errno.ETIMEDOUT, ""), "timed out"), (KeyError, "error")):

            class Failing(io.BytesIO):
                def read(self, size, failure=failure):
                    raise failure

            with self.assertRaisesRegex(fatinspect.Error, words) as caught:
                fatinspect.open_stream(Failing(fatbin(cubin(80))))
            self.assertEqual(caught.exception.status, Status.UNREADABLE)

    def test_options_reach_the_library(self):
        path = self.write("in/a.fatbin", fatbin(cubin(80), cubin(90)))
        self.write("in/b.fatbin", fatbin(cubin(80)))
        with zipfile.ZipFile(self.folder / "in/c.whl", "w") as wheel:
            wheel.write(path, "a.fatbin")
        options = Options(jobs=2, exclude=["b.*"], max_entries=1, skip_packages=True)
        (file,) = fatinspect.scan(path.parent, options=options)
        self.assertEqual((file.path, file.status), (str(path), Status.OVER_LIMIT))

    def test_values_that_c_would_misread_are_refused(self):
        path = IMAGES / "cubin_90.fatbin"
        self.assertRaises(ValueError, fatinspect.open, f"{path}\0more")
        self.assertRaises(ValueError, Device.local, 1 << 32)
        for options in (Options(max_entries=-1), Options(max_entries=0), Options(jobs=1 << 32)):
            self.assertRaises(ValueError, fatinspect.open, path, options)

    def test_any_name_comes_back_whole_and_is_shown_escaped(self):
        name = os.fsdecode(b"\x1b[2J\xff.fatbin")
        path = self.write(name, image("cubin_90.fatbin")[:200])
        (file,) = fatinspect.scan(path)
        self.assertEqual(file.path, str(path))
        for shown in (str(file.error), repr(file)):
            self.assertIn("\\x1b[2J\\udcff", shown)


class Answers(ToolTest):
    def test_only_what_runs_is_true(self):
        file = fatinspect.open_bytes(fatbin(cubin(80), ptx(80)) + fatbin(cubin(75), ptx(80)))
        gpus = ("V100", "T4", "H100")
        found = [(str(answer.verdict), bool(answer)) for answer in map(file.answer, gpus)]
        self.assertEqual(found, [("none", False), ("partial", False), ("jit", True)])
        self.assertEqual([part.verdict for part in file.answer("A100").fatbins], ["native", "jit"])
        self.assertEqual(file.fatbins[0].images[0].answer("H100").verdict, Verdict.NONE)

    def test_a_refusal_says_why_and_what_helps(self):
        file = fatinspect.open_bytes(fatbin(ptx(80, (8, 4))))
        answer = file.answer(Device("A100", driver="535.104.05"))
        self.assertEqual((answer.reason, answer.blockers), ("ptx-too-new", ["ptx-too-new"]))
        self.assertEqual((answer.cuda_error, answer.driver_helps), (222, True))
        self.assertEqual(answer.oldest_driver_cuda, (12, 4))
        self.assertIn("8.4", answer.why)
        self.assertIn("550", answer.advice)
        self.assertIn(answer.advice, repr(answer))

    def test_the_summary_groups_gpus_by_generation(self):
        file = fatinspect.open_bytes(fatbin(cubin(86), ptx(90, (8, 0))))

        def running(summary):
            groups = [g for g in summary.groups if g.verdict in (Verdict.NATIVE, Verdict.JIT)]
            return [(g.generation, g.verdict, [d.arch for d in g.devices]) for g in groups]

        native = [("Ampere", "native", [86]), ("Ada", "native", [89])]
        self.assertEqual(running(file.summary())[:3], [*native, ("Hopper", "jit", [90])])
        self.assertEqual(running(file.summary(disable_jit=True)), native)
        self.assertEqual(running(file.summary(driver="470")), [])
        self.assertEqual(file.summary().oldest_cuda, (12, 0))

    def test_quick_answers_say_that_they_are_not_exact(self):
        file = fatinspect.open_bytes(image("cubin_90_130@size.fatbin") * 17)
        self.assertEqual(file.quick_toolkit(), ((13, 0), False))
        self.assertFalse(file.answer("H100", quick=True).is_exact)
        self.assertFalse(file.summary(quick=True).is_exact)
        self.assertTrue(file.answer("H100").is_exact and file.summary().is_exact)

    def test_failing_kernels_and_how_far_they_were_sought(self):
        file = fatinspect.open_bytes(fatbin(ptx(80, kernels="a"), ptx(90, kernels="ab")))
        self.assertEqual([kernel.name for kernel in file.kernels("A100", failing=True)], ["b"])
        self.assertEqual(list(file.kernels("H100", failing=True)), [])
        self.assertEqual(file.fatbins[0].comparison("A100"), (True, 0))
        large = ptx(90, body=" " * 200_000)
        for images, expected in (([cubin(90), large], (True, 1)), ([cubin(90)] * 65, (False, 0))):
            (only,) = fatinspect.open_bytes(fatbin(*images)).fatbins
            self.assertEqual(only.comparison("H100"), expected)

    def test_jit_switches(self):
        file = fatinspect.open_bytes(fatbin(cubin(80), ptx(80)))
        self.assertEqual(file.answer(Device("A100", force_jit=True)).verdict, Verdict.JIT)
        self.assertEqual(file.answer(Device("H100", disable_jit=True)).verdict, Verdict.NONE)

    def test_a_named_device(self):
        gpu = Device("RTX 3090", driver="550")
        self.assertEqual((gpu.target, gpu.arch, gpu.generation), ("sm_86", 86, "Ampere"))
        self.assertEqual((gpu.driver_cuda, gpu.number), ((12, 4), None))
        with self.assertRaisesRegex(fatinspect.Error, "Voodoo") as caught:
            Device("Voodoo")
        self.assertEqual(caught.exception.status, Status.INVALID_ARGUMENT)

    def test_local_devices(self):
        script = "import fatinspect as f; print([(d.number, d.arch) for d in f.local_devices()])"
        said = self.tool("-c", script, program=sys.executable, status=1).stderr
        self.assertRegex(said, "Error: .*(driver|libcuda)")
        self.fake_driver(gpus="90,80")
        self.env["LD_LIBRARY_PATH"] += f":{BUILD}/lib"
        said = self.tool("-c", script, program=sys.executable).stdout
        self.assertEqual(said, "[(0, 90), (1, 80)]\n")


class Manual(ToolTest):
    def test_the_session_in_the_manual_is_real(self):
        manual = ROOT / "docs" / "python.md"
        late = ptx(90, kernels=["late"])
        self.library("libfoo.so", fatbin(cubin(80), cubin(90)), fatbin(late))
        self.library("old/libfoo.so", fatbin(cubin(80), cubin(90)))
        self.library("new/libfoo.so", fatbin(cubin(90)))
        self.write(
            "session.txt", "\n".join(re.findall(r"```pycon\n(.*?)```", manual.read_text(), re.S))
        )
        said = self.tool("-m", "doctest", "-v", "session.txt", program=sys.executable).stdout
        self.assertRegex(said, r"\n[1-9]\d+ passed")
        self.assertIn((ROOT / "docs/examples/test_gpu_code.py").read_text(), manual.read_text())
