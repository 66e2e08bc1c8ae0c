"""Compares fatinspect's verdicts with what whole programs did under the CUDA runtime."""

import json
import subprocess

from harness import TOOL

FLAGS = {"run": [], "force_ptx_jit": ["--force-jit"], "disable_ptx_jit": ["--disable-jit"]}


def errors_in(result):
    """From "kernel_a0=0 kernel_a1=500"."""
    return {name: int(error) for name, error in (word.split("=") for word in result.split())}


def predictions(file):
    """The verdict of each kernel, from the copy that counts."""
    images = [image for fatbin in file["fatbins"] for image in fatbin["images"]]
    kernels = [kernel for image in images for kernel in image.get("kernels", [])]
    return {
        kernel["name"]: kernel["verdicts"][0]
        for kernel in kernels
        if kernel["verdicts"][0]["counts"]
    }


def compare(folder, rows, gpu):
    """Returns the disagreements, and the results that are `unknown`, each as a line of text."""
    wrong, unknown = [], []
    for column, flags in FLAGS.items():
        command = [TOOL, "kernels", "--json", *gpu, *flags, *(folder / row["file"] for row in rows)]
        files = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["files"]
        for row, file in zip(rows, files, strict=True):
            truth, predicted = errors_in(row[column]), predictions(file)
            where = f"{row['file']}, {column} ({row['recipe']})"
            for name, error in truth.items():
                said = predicted.get(name, {"verdict": "absent", "cuda_error": None})
                failed_as_said = error and said["verdict"] == "none"
                if said["verdict"] == "unknown" or (failed_as_said and said["cuda_error"] is None):
                    unknown.append(f"{where}: {name}")
                elif not is_same_error(said["cuda_error"], name, truth):
                    wrong.append(f"{where}: {name} gave {error}, but is {said}")
            verdict = file["verdicts"][0]["verdict"]
            if verdict == "unknown":
                unknown.append(f"{where}: the file")
            elif verdict not in fitting_verdicts(as_if_first(truth, predicted), row["recipe"]):
                wrong.append(f"{where}: the file is {verdict}, but its kernels gave {truth}")
    return wrong, unknown


def as_if_first(truth, predicted):
    """The errors, without what an earlier failure in the same process did to them."""
    said = {name: predicted.get(name, {}).get("cuda_error") for name in truth}
    return {
        name: said[name] if is_same_error(said[name], name, truth) else error
        for name, error in truth.items()
    }


def fitting_verdicts(truth, recipe):
    if not any(truth.values()):
        return ["native", "jit"]
    if not all(truth.values()):
        return ["partial"]
    # A child kernel may load although the kernel that would launch it does not.
    return ["none", "partial"] if "child" in recipe else ["none"]


def is_same_error(predicted, name, truth):
    """Once another module has failed with 222, the driver lets an incomplete link load."""
    earlier = list(truth.values())[: list(truth).index(name)]
    excused = predicted == 300 and truth[name] in (0, 500) and 222 in earlier
    return predicted == truth[name] or excused
