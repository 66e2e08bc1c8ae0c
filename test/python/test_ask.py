"""The short ways to ask: through the module, and through the examples of the C manual."""

import gc
import subprocess
import sys

import fatinspect
from fatinspect import Device
from harness import BUILD, IMAGES, ROOT, ToolTest, cubin, fatbin, image, ptx

EXAMPLES = ROOT / "docs/examples"


class Module(ToolTest):
    def test_a_path_and_bytes_give_the_same_answer(self):
        for binary in (IMAGES / "cubin_80.cubin", image("cubin_80.cubin")):
            self.assertEqual(fatinspect.ask(binary, (8, 6)).works, "yes")
            self.assertEqual(fatinspect.ask(binary, "H100").cuda_error, 209)

    def test_gpus_and_drivers_may_be_numbers(self):
        for driver in ((12, 4), 12040, 550, "12.4"):
            device = Device((9, 0), driver=driver)
            self.assertEqual((device.target, device.driver_cuda), ("sm_90", (12, 4)))
        self.assertEqual(Device([12, 1]).target, "sm_121")
        with self.assertRaisesRegex(fatinspect.Error, "9.12"):
            Device((9, 12))

    def test_a_pair_is_one_gpu_and_not_two(self):
        path = self.library("k.so", fatbin(cubin(80), ptx(80, (8, 4))))
        self.assertEqual(len(fatinspect.check(path, gpus=(9, 0)).outcomes), 1)
        self.assertEqual(len(fatinspect.check(path, gpus=[(8, 0), (9, 0)]).outcomes), 2)
        self.assertTrue(fatinspect.check(path, gpus=(9, 0), driver=(12, 4)).passed)
        self.assertFalse(fatinspect.check(path, gpus=(9, 0), driver=(12, 2)).passed)
        self.assertEqual(fatinspect.doctor(self.folder, gpus=(9, 0)).gpus[0].target, "sm_90")

    def test_the_best_image_is_chosen(self):
        text = image("ptx_30_6.0.ptx").decode()
        images = [text, bytearray(image("cubin_80.cubin")), image("cubin_86.cubin")]
        for gpu, position in (((8, 0), 1), ("RTX 4090", 2), ("H100", 0)):
            self.assertEqual(fatinspect.choose_image(images, gpu).position, position)
        self.assertTrue(fatinspect.choose_image(images, "H100"))
        with self.assertRaisesRegex(fatinspect.Error, 'no image has a kernel named "absent"'):
            fatinspect.choose_image(images, "H100", kernel="absent")

    def test_ptx_that_needs_a_link_is_passed_over(self):
        sound = image("ptx_30_6.0.ptx").decode()
        start = ".version 7.0\n.target sm_80\n.address_size 64\n.extern .func other();\n"
        for body, position in (("call other;", 1), ("ret;", 0)):
            images = [start + f".visible .entry probe() {{ {body} }}", sound]
            self.assertEqual(fatinspect.choose_image(images, "H100").position, position)

    def test_a_damaged_image_does_not_pass(self):
        packed = image("cubin_90_130@size.fatbin")
        self.assertFalse(fatinspect.ask(packed[:-200] + bytes(200), "H100").works)

    def test_a_gpu_that_is_not_known_needs_the_driver_of_the_one_before(self):
        answer = fatinspect.ask(image("ptx_30_6.0.ptx"), Device((13, 0), driver=(11, 8)))
        self.assertEqual(answer.reason, "driver-predates-gpu")

    def test_the_answer_outlives_the_images(self):
        choice = fatinspect.choose_image([bytearray(image("cubin_80.cubin"))], "H100")
        gc.collect()
        self.assertIsNone(choice.position)
        self.assertIn("sm_80", choice.answer.why)

    def test_a_package_of_many_files_gets_the_same_answer_on_any_number_of_threads(self):
        for number in range(1100):
            self.write(f"d/{number}.cubin", image(f"cubin_{80 if number % 3 else 86}.cubin"))
        answers = []
        for jobs in (1, 4):
            scan = fatinspect.scan(self.folder / "d", options=fatinspect.Options(jobs=jobs))
            (package,) = scan.outcome("A100", quick=True).parts
            answers.append([(part.name, part.works) for part in package.parts])
        self.assertEqual(answers[0], answers[1])
        self.assertEqual(sum(works == "yes" for _, works in answers[1]), 733)

    def test_bad_images_are_errors(self):
        for images in ([], [b"junk"]):
            self.assertRaises(fatinspect.Error, fatinspect.choose_image, images, "H100")
        self.assertRaises(TypeError, fatinspect.choose_image, image("cubin_80.cubin"), "H100")


class Examples(ToolTest):
    def run_example(self, name, code, gpus, *fatbins):
        """Builds the example into a library with `fatbins`, and runs Python code on it as `lib`."""
        held = self.library("held.o", *fatbins, flags=("-c",))
        path = self.folder / "example.so"
        flags = ("-std=c99", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", f"-I{ROOT}/include")
        link = (f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lfatinspect")
        subprocess.run(["cc", *flags, EXAMPLES / name, held, "-o", path, *link], check=True)
        self.fake_driver(gpus=gpus)
        script = f"from ctypes import *; lib = CDLL({str(path)!r}); {code}"
        return self.tool("-c", script, program=sys.executable)

    def test_choose(self):
        paths = [str(IMAGES / f"cubin_{arch}.cubin") for arch in (80, 86)]
        code = f"""all = [open(path, 'rb').read() for path in {paths}]
lib.best_image.restype = c_void_p
best = lib.best_image((c_char_p * 2)(*all), (c_size_t * 2)(*map(len, all)), 2, 0)
print([cast(each, c_void_p).value == best for each in all])"""
        self.assertEqual(self.run_example("choose.c", code, "89").stdout, "[False, True]\n")
        self.assertRegex(self.run_example("choose.c", code, "90").stderr, "^No image runs.*sm_90")

    def test_warn(self):
        code, held = "lib.warn_if_unfit()", image("cubin_80.fatbin")
        self.assertEqual(self.run_example("warn.c", code, "80", held).stderr, "")
        said = self.run_example("warn.c", code, "90", held).stderr
        self.assertRegex(said, "does not work on this GPU.*only sm_80.*includes sm_90")

    def test_handler(self):
        code, held = "lib.explain_launch(lib.explain_launch, 0, 209)", image("cubin_80.fatbin")
        self.assertIn("launch itself", self.run_example("handler.c", code, "80", held).stderr)
        self.assertIn("Cannot run: probe", self.run_example("handler.c", code, "90", held).stderr)

    def test_the_manual_links_to_them(self):
        for name in ("choose.c", "warn.c", "handler.c"):
            self.assertIn(f"(examples/{name})", (ROOT / "docs/c-api.md").read_text())
