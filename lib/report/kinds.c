/*
 * The table of all kinds of finding.
 *
 * docs/make_tables.py writes docs/findings.md from this table, so run it after a change. A comment
 * that starts with "##" is a heading there. The comment above each row is the meaning of its code.
 */
#include "report/kinds.h"

#include "core/kernel/allow.h"

#define NOTE FATINSPECT_SEVERITY_NOTE
#define WARNING FATINSPECT_SEVERITY_WARNING
#define ERROR FATINSPECT_SEVERITY_ERROR

/* clang-format off */
#define MAKE_ROOM "`fatinspect size` shows which architectures and kernels use the space. nvcc " \
                  "--compress-mode=size makes the code smaller, but needs driver 550."
#define ASK_WHY "If this is a mistake, run `fatinspect check --gpu` on the new file. It shows " \
                "the cause, and what to add to the build."

static const struct finding_kind kinds[] = {
    /* ## `doctor` */
    /* A diagnosis shows these findings in this order. The first six affect every package. */
    /** `libcuda.so.1` is the toolkit's stub library, not the real driver. */
    {"stub-driver", ERROR, DOCTOR},
    /** The forward-compatibility driver may not work here. */
    {"compat-driver", WARNING, DOCTOR},
    /** No working NVIDIA driver was found. */
    {"no-driver", ERROR, DOCTOR},
    /** No GPU is visible. */
    {"no-device", WARNING, DOCTOR},
    /** The container image's variables hide the host's driver. */
    {"driver-not-mounted", WARNING, DOCTOR},
    /** NVIDIA's container runtime may refuse the container image. */
    {"container-refused", WARNING, DOCTOR},
    /** A package was built without GPU code. */
    {"cpu-build", WARNING, DOCTOR},
    /** A kernel used in the traced run cannot run. */
    {"used-kernel-fails", WARNING, DOCTOR | GATE},
    /** A kernel used in the traced run is a stub. */
    {"used-stub", WARNING, DOCTOR | GATE},
    /** No kernel of a file loads. */
    {"cannot-run", NOTE, DOCTOR},
    /** The driver is too old for the CUDA runtime. */
    {"driver-too-old", WARNING, DOCTOR},
    /** The loader finds no usable copy of a library. */
    {"missing-library", WARNING, DOCTOR},
    /** One library has files from two releases. */
    {"mixed-releases", WARNING, DOCTOR},
    /** Another copy of a CUDA library hides the bundled copy. */
    {"shadowed", WARNING, DOCTOR},
    /** A package requires another version of a dependency. */
    {"version-mismatch", WARNING, DOCTOR},
    /** A package has no build for the framework's CUDA version. */
    {"no-matching-build", WARNING, DOCTOR},
    /** A symbol, symbol version or C++ ABI does not match. */
    {"wrong-library", ERROR, DOCTOR},
    /** Two wheels install the same file. */
    {"overwritten", WARNING, DOCTOR},
    /** `nvcc`, `ptxas`, libdevice or a header was not found. */
    {"toolkit-part-missing", WARNING, DOCTOR},
    /** A package lacks its GPU extra, such as `jax[cuda12]`. */
    {"missing-extra", WARNING, DOCTOR},
    /** A run-time compiler is too new for the driver. */
    {"compiler-too-new", WARNING, DOCTOR},
    /** A compiler does not support the GPU. */
    {"compiler-lacks-gpu", WARNING, DOCTOR},
    /** The container image accepts drivers that are too old. */
    {"requirement-too-low", WARNING, DOCTOR},
    /** A loaded library was deleted or replaced. */
    {"replaced", WARNING, DOCTOR},
    /** A kernel cache has files that cannot load. */
    {"stale-cache", NOTE, DOCTOR},
    /** `nvcc` does not match the framework's CUDA version. */
    {"nvcc-mismatch", NOTE, DOCTOR},
    /** A package's name has the wrong CUDA major version. */
    {"misnamed", WARNING, DOCTOR},
    /** It is unknown whether a file runs. */
    {"unsettled", NOTE, DOCTOR},
    /** A kernel's large parameters need driver 530. */
    {"parameters-too-large", NOTE, DOCTOR},
    /** A kernel requires too large a block. */
    {"block-too-large", NOTE, DOCTOR},
    /** A kernel requires too large a cluster. */
    {"cluster-too-large", NOTE, DOCTOR},
    /** A kernel needs a symbol that is missing. */
    {"unresolved-symbol", NOTE, DOCTOR},
    /** A kernel is missing from the chosen image. */
    {"kernel-missing", NOTE, DOCTOR},
    /** The driver must compile PTX or link code. */
    {"jit", NOTE, DOCTOR | GATE, .flag = FATINSPECT_POLICY_NO_JIT},
    /** Kernels are stubs on this GPU. */
    {"stubs", NOTE, DOCTOR},
    /** A gap or stub looks intended, but could cause your error. */
    {"intended-gap", NOTE, DOCTOR},

    /* ## Bad inputs */
    /** No input has GPU code. */
    {"no-gpu-code", ERROR, 0,
     "Check that CUDA was enabled in the build, and that no pattern excludes the code."},
    /** The file is corrupt or incomplete. */
    {"damaged", ERROR, 0, "Download or build it again, and check any tool that changes it."},
    /** fatinspect cannot read this format. */
    {"unsupported", ERROR, 0, "If the file has no GPU code, skip it with --exclude."},
    /** The file exceeds a [limit](options.md#limits). */
    {"over-limit", ERROR, 0, "Raise the limit if you trust the file."},
    /** The file or folder cannot be read. */
    {"unreadable", ERROR, 0, "Check that the path in the message exists, that you may use it, and that nothing is writing it."},

    /* ## Groups of gaps, for `--allow` and `--deny` */
    /** Some kernels of a file do not load. `doctor` also reports this code. */
    {"partial", NOTE, GATE},
    /** The file's verdict is `unknown`. */
    {"unknown", NOTE, GATE},
    /** The gap looks intended. You may also write `intended`. */
    {SPECIALISED, NOTE, GATE},
    /** Nothing shows whether the gap is intended. */
    {"undecided", NOTE, GATE},

    /* ## `check` */
    /** A kernel looks like a stub. */
    {"stub", WARNING, GATE, .flag = FATINSPECT_POLICY_NO_STUBS},
    /** A fatbin has a damaged image or over 64 images, or fatinspect 1.1 slimmed it. */
    {"not-compared", WARNING, GATE, "`fatinspect list --deep` names a damaged image."},
    /** An architecture of `--archs` is missing. */
    {"arch-missing", ERROR, GATE},
    /** The newest architecture has no plain PTX. */
    {"ptx-missing", ERROR, GATE},
    /** An architecture is not listed in `--archs`. */
    {"arch-surplus", ERROR, GATE, "Remove it from the build, or add it to the list."},
    /** Build systems read this `--archs` list differently. */
    {"ambiguous-list", NOTE, GATE, "Choose the syntax with --dialect."},
    /** A file's oldest architecture is newer than `--floor`. */
    {"floor-too-high", ERROR, GATE,
     "Add the architecture of --floor to the build, or raise --floor."},
    /** All files have an architecture older than `--floor`. */
    {"floor-too-low", ERROR, GATE,
     "Lower --floor, or remove the older architectures from the build."},
    /** A file exceeds `--max-driver`. */
    {"needs-newer-driver", ERROR, GATE,
     "Build with an older toolkit, give each GPU a cubin, and use --compress-mode=speed for "
     "drivers before 550. `fatinspect --gpu G --driver D` shows each cause."},
    /** An input exceeds `--max-size`. */
    {"size-over-budget", ERROR, GATE, MAKE_ROOM},
    /** A file exceeds `--max-code-size`. */
    {"code-over-budget", ERROR, GATE, MAKE_ROOM},
    /** A kernel exceeds `--max-registers`. */
    {"registers-over-budget", ERROR, GATE,
     "Give the kernels __launch_bounds__ or __maxnreg__, or make them keep fewer values at once."},
    /** A kernel exceeds `--max-stack`. */
    {"stack-over-budget", ERROR, GATE,
     "Look for a register spill, a local array with a changing index, or a call that is not "
     "inlined; nvcc -Xptxas -v shows the spills."},
    /** A kernel exceeds `--max-shared`. */
    {"shared-over-budget", ERROR, GATE,
     "Make the __shared__ arrays smaller, or use dynamic shared memory."},
    /** A kernel's largest block is below `--min-block`. */
    {"block-too-small", ERROR, GATE,
     "Use __launch_bounds__ to declare the block size that the host launches. A block that is too "
     "large fails with \"too many resources requested for launch\"."},
    /** A [budget](packaging.md#budgets) could not be checked. */
    {"not-measured", WARNING, GATE},
    /** The code was built with `-G`. */
    {"debug-build", WARNING, GATE, "Remove -G (--device-debug) from nvcc's flags.",
     .flag = FATINSPECT_POLICY_NO_DEBUG},
    /** The code was built with `-lineinfo`. */
    {"line-info", WARNING, GATE,
     "Remove -lineinfo (--generate-line-info) from nvcc's flags, unless users need to profile "
     "this code.", .flag = FATINSPECT_POLICY_NO_LINEINFO},
    /** A kernel used in the traced run has the verdict `unknown`. */
    {"used-kernel-unsettled", WARNING, GATE},
    /** This build lacks a kernel used in the traced run. */
    {"used-kernel-gone", WARNING, GATE},
    /** These files do not explain a problem of the traced run. */
    {"used-other-trouble", WARNING, GATE, "`fatinspect trace --show` gives the run's report."},
    /** The traced run used none of these files. */
    {"used-elsewhere", WARNING, GATE, "`fatinspect trace --show` lists the files that it used."},

    /* ## Rules and baselines */
    /** A rule or pattern selects nothing. */
    {"rule-unused", WARNING, GATE, "Correct or delete it."},
    /** A rule matches several source files with one name. */
    {"rule-ambiguous", ERROR, GATE,
     "Add `kernel` or `file` to the rule, to say which source it is for. If it is for all sources "
     "of that name, end the name with a *."},
    /** A line of the baseline is no longer needed. */
    {"baseline-unused", NOTE, GATE,
     "Write the baseline again, so that the fixed problems cannot come back."},
    /** Several packages need one line of the baseline. */
    {"baseline-ambiguous", NOTE, GATE, "Write the baseline again, to add the package names."},
    /** An old baseline accepted a finding without a limit. */
    {"baseline-unbounded", WARNING, GATE, "Write the baseline again, to add the amounts."},

    /* ## `diff` */
    /** A GPU lost support. */
    {"gpu-lost", ERROR, GATE, ASK_WHY, "loss"},
    /** A GPU now needs JIT compilation. */
    {"native-to-jit", ERROR, GATE, ASK_WHY, "loss"},
    /** A GPU has fewer working kernels. */
    {"kernels-lost", ERROR, GATE,
     "If this is a mistake, compare the sources and arch flags of the two builds.", "loss"},
    /** A newer driver is needed. */
    {"driver-raised", ERROR, GATE,
     "Tell your users, or build with the older toolkit and compression.", "loss"},
    /** A file with GPU code is gone. */
    {"file-lost", ERROR, GATE, "If it was renamed, compare the two files directly.", "loss"},
    /** The growth exceeds `--max-growth`. */
    {"growth-over-budget", ERROR, GATE,
     "`fatinspect size` shows which architectures, sources and kernels use the space."},
    /** There is a new intended gap. */
    {"gap-added", WARNING, GATE, ASK_WHY},
    /** Another template instance or signature replaced a kernel. */
    {"kernels-changed", WARNING, GATE,
     "Nothing, unless other code looks these kernels up by their names."},
    /** A kernel's largest block became smaller. */
    {"block-limit-fell", WARNING, GATE,
     "If the host launches larger blocks, they now fail with \"too many resources requested for "
     "launch\": declare their size with __launch_bounds__."},
    /** A kernel uses more stack. */
    {"stack-grew", WARNING, GATE,
     "Look for a new register spill, which can be slow. nvcc -Xptxas -v shows the spills."},
    /** A GPU gained support. */
    {"gpu-gained", NOTE, GATE},
    /** A GPU no longer needs JIT compilation. */
    {"jit-to-native", NOTE, GATE},
    /** There are new kernels. */
    {"kernels-gained", NOTE, GATE},
    /** Kernels moved to another file of the package. */
    {"kernels-moved", NOTE, GATE},
    /** An older driver is now enough. */
    {"driver-lowered", NOTE, GATE},
    /** There is a new file with GPU code. */
    {"file-gained", NOTE, GATE},
    /** The size of the GPU code changed. */
    {"size-changed", NOTE, GATE},

    /* ## `trace` */
    /** GPU code did not load. */
    {"load-failed", NOTE, .topic = "failure"},
    /** The driver did not find a kernel. */
    {"look-up-failed", NOTE, .topic = "failure"},
    /** The driver refused a launch. */
    {"launch-failed", NOTE, .topic = "failure"},
    /** A kernel failed while it ran. */
    {"kernel-failed", NOTE, .topic = "failure"},
    /** The driver could not start, create a context or link. */
    {"call-failed", NOTE, 0, "`fatinspect doctor -- COMMAND` looks for the cause.", "failure"},
    /** The program launched a stub. */
    {"stub-launched", WARNING, .topic = "stub"},
    /** The file of some code is gone, changed or unknown. */
    {"not-judged", NOTE},
    /** Part of the run could not be traced. */
    {"not-seen", WARNING, .topic = "unseen"},
    /** A process ended without waiting for its last kernels. */
    {"not-awaited", NOTE, 0,
     "Make the program wait for the GPU before it ends: call cudaDeviceSynchronize().", "unseen"},
};
/* clang-format on */

const struct finding_kind *fatinspect_kind_of(const char *code)
{
    static const struct finding_kind none;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (*code == *kinds[i].code && equal(code, kinds[i].code))
            return &kinds[i];
    return &none;
}

size_t fatinspect_rank_of_code(const char *code)
{
    const struct finding_kind *kind = fatinspect_kind_of(code);
    return kind->uses & DOCTOR ? (size_t)(kind - kinds) : UNRANKED;
}

const char *fatinspect_code_topic(const char *code)
{
    return code ? fatinspect_kind_of(code)->topic : NULL;
}

/* A code may have several spellings, such as "specialised" and "intended". */
static const struct finding_kind *gate_kind_spelled(const char *code)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if ((kinds[i].uses & GATE) && fatinspect_spells_code(code, kinds[i].code))
            return &kinds[i];
    return NULL;
}

bool fatinspect_code_is_known(const char *code, const char *verb, fatinspect_error **error)
{
    for (fatinspect_reason reason = FATINSPECT_REASON_NO_IMAGE; fatinspect_reason_name(reason);
         reason++)
        if (fatinspect_spells_code(code, fatinspect_reason_name(reason)) &&
            reason != FATINSPECT_REASON_NO_GPU_CODE && reason != FATINSPECT_REASON_FILE_NOT_READ)
            return true;
    return gate_kind_spelled(code) ||
           FAIL(error, FATINSPECT_INVALID_ARGUMENT,
                "'%s' cannot be %s: name a finding's code, such as %s", code, verb,
                equal(verb, "allowed") ? "undecided, or the verdict partial or unknown"
                                       : "kernel-missing");
}

uint64_t fatinspect_flag_to_seek(const char *code)
{
    const struct finding_kind *kind = gate_kind_spelled(code);
    return kind ? kind->flag : 0;
}

uint64_t fatinspect_flags_to_seek(const char *const *codes)
{
    uint64_t flags = 0;
    for (; codes && *codes; codes++)
        flags |= fatinspect_flag_to_seek(*codes);
    return flags;
}
