#include "report/kinds.h"

#include "core/kernel/allow.h"

#define NOTE FATINSPECT_SEVERITY_NOTE
#define WARNING FATINSPECT_SEVERITY_WARNING
#define ERROR FATINSPECT_SEVERITY_ERROR

/* clang-format off */
#define MAKE_ROOM "`fatinspect size` shows which archs and kernels take the room; nvcc " \
                  "--compress-mode=size packs them tighter, but needs driver 550."
#define ASK_WHY "If that is not meant, `fatinspect check --gpu` on the new file says why, and " \
                "what to add to the build."

static const struct finding_kind kinds[] = {
    /* A diagnosis shows these in this order. The first six stop every package. */
    {"stub-driver", ERROR, DOCTOR},
    {"compat-driver", WARNING, DOCTOR},
    {"no-driver", ERROR, DOCTOR},
    {"no-device", WARNING, DOCTOR},
    {"driver-not-mounted", WARNING, DOCTOR},
    {"container-refused", WARNING, DOCTOR},
    {"cpu-build", WARNING, DOCTOR},
    {"used-kernel-fails", WARNING, DOCTOR | GATE},
    {"used-stub", WARNING, DOCTOR | GATE},
    {"cannot-run", NOTE, DOCTOR},
    {"driver-too-old", WARNING, DOCTOR},
    {"missing-library", WARNING, DOCTOR},
    {"mixed-releases", WARNING, DOCTOR},
    {"shadowed", WARNING, DOCTOR},
    {"version-mismatch", WARNING, DOCTOR},
    {"no-matching-build", WARNING, DOCTOR},
    {"wrong-library", ERROR, DOCTOR},
    {"overwritten", WARNING, DOCTOR},
    {"toolkit-part-missing", WARNING, DOCTOR},
    {"missing-extra", WARNING, DOCTOR},
    {"compiler-too-new", WARNING, DOCTOR},
    {"compiler-lacks-gpu", WARNING, DOCTOR},
    {"requirement-too-low", WARNING, DOCTOR},
    {"replaced", WARNING, DOCTOR},
    {"stale-cache", NOTE, DOCTOR},
    {"nvcc-mismatch", NOTE, DOCTOR},
    {"misnamed", WARNING, DOCTOR},
    {"unsettled", NOTE, DOCTOR},
    {"parameters-too-large", NOTE, DOCTOR},
    {"block-too-large", NOTE, DOCTOR},
    {"cluster-too-large", NOTE, DOCTOR},
    {"unresolved-symbol", NOTE, DOCTOR},
    {"kernel-missing", NOTE, DOCTOR},
    {"jit", NOTE, DOCTOR | GATE, .flag = FATINSPECT_POLICY_NO_JIT},
    {"stubs", NOTE, DOCTOR},
    {"intended-gap", NOTE, DOCTOR},

    /* Files that could not be judged */
    {"no-gpu-code", ERROR, 0,
     "Check that CUDA was enabled in the build, and that no pattern leaves the code out."},
    {"damaged", ERROR, 0, "Download or build it again, and check any tool that changes it."},
    {"unsupported", ERROR, 0, "Leave it out with --exclude if it holds no GPU code."},
    {"over-limit", ERROR, 0, "Raise the limit if you trust the file."},
    {"unreadable", ERROR, 0, "Check its path and permissions, and that nothing is writing it."},

    /* Words for whole groups of gaps */
    {"partial", NOTE, GATE},
    {"unknown", NOTE, GATE},
    {SPECIALISED, NOTE, GATE},
    {"undecided", NOTE, GATE},

    /* Checks */
    {"stub", WARNING, GATE, .flag = FATINSPECT_POLICY_NO_STUBS},
    {"not-compared", WARNING, GATE, "`fatinspect list --deep` names a damaged image."},
    {"arch-missing", ERROR, GATE},
    {"ptx-missing", ERROR, GATE},
    {"arch-surplus", ERROR, GATE, "Take it out of the build, or add it to the list."},
    {"ambiguous-list", NOTE, GATE, "Name the dialect (--dialect) to settle it."},
    {"floor-too-high", ERROR, GATE,
     "Add the floor's arch to the build, or declare a higher floor."},
    {"floor-too-low", ERROR, GATE,
     "Declare the lower floor, or take the older archs out of the build."},
    {"needs-newer-driver", ERROR, GATE,
     "Build with an older toolkit, give each GPU a cubin, and use --compress-mode=speed for "
     "drivers before 550. `fatinspect --gpu G --driver D` names each blocker."},
    {"size-over-budget", ERROR, GATE, MAKE_ROOM},
    {"code-over-budget", ERROR, GATE, MAKE_ROOM},
    {"registers-over-budget", ERROR, GATE,
     "Give the kernels __launch_bounds__ or __maxnreg__, or have them keep fewer values at once."},
    {"stack-over-budget", ERROR, GATE,
     "Look for a register spill, a local array with a changing index, or a call that is not "
     "inlined; nvcc -Xptxas -v shows the spills."},
    {"shared-over-budget", ERROR, GATE,
     "Make the __shared__ arrays smaller, or have the launch ask for them."},
    {"block-too-small", ERROR, GATE,
     "Declare the block that the host launches with __launch_bounds__. A larger one fails with "
     "\"too many resources requested for launch\"."},
    {"not-measured", WARNING, GATE},
    {"debug-build", WARNING, GATE, "Take -G (--device-debug) out of nvcc's flags.",
     .flag = FATINSPECT_POLICY_NO_DEBUG},
    {"line-info", WARNING, GATE,
     "Take -lineinfo (--generate-line-info) out of nvcc's flags, unless users are to profile this "
     "code.", .flag = FATINSPECT_POLICY_NO_LINEINFO},
    {"used-kernel-unsettled", WARNING, GATE},
    {"used-kernel-gone", WARNING, GATE},
    {"used-other-trouble", WARNING, GATE, "`fatinspect trace --show` gives the run's report."},
    {"used-elsewhere", WARNING, GATE, "`fatinspect trace --show` lists the files that it used."},

    /* Rules and baselines */
    {"rule-unused", WARNING, GATE, "Correct or delete it."},
    {"rule-ambiguous", ERROR, GATE,
     "Add `kernel` or `file` to the rule, to say which source it is for. If it is for all sources "
     "of that name, end the name with a *."},
    {"baseline-unused", NOTE, GATE, "Write the baseline again, so that what was mended stays so."},
    {"baseline-ambiguous", NOTE, GATE, "Write the baseline again; it then names the packages."},
    {"baseline-unbounded", WARNING, GATE, "Write the baseline again; it then has the amounts."},

    /* Diffs */
    {"gpu-lost", ERROR, GATE, ASK_WHY, "loss"},
    {"native-to-jit", ERROR, GATE, ASK_WHY, "loss"},
    {"kernels-lost", ERROR, GATE,
     "If that is not meant, compare the sources and arch flags of the two builds.", "loss"},
    {"driver-raised", ERROR, GATE,
     "Tell your users, or build with the older toolkit and compression.", "loss"},
    {"file-lost", ERROR, GATE, "If it was renamed, compare the two files directly.", "loss"},
    {"growth-over-budget", ERROR, GATE,
     "`fatinspect size` shows which archs, sources and kernels take the room."},
    {"gap-added", WARNING, GATE, ASK_WHY},
    {"kernels-changed", WARNING, GATE,
     "Nothing, unless other code looks these kernels up by their names."},
    {"block-limit-fell", WARNING, GATE,
     "If the host launches larger blocks, they now fail with \"too many resources requested for "
     "launch\": declare their size with __launch_bounds__."},
    {"stack-grew", WARNING, GATE,
     "Look for a new register spill, which nvcc -Xptxas -v shows; it can be slow."},
    {"gpu-gained", NOTE, GATE},
    {"jit-to-native", NOTE, GATE},
    {"kernels-gained", NOTE, GATE},
    {"kernels-moved", NOTE, GATE},
    {"driver-lowered", NOTE, GATE},
    {"file-gained", NOTE, GATE},
    {"size-changed", NOTE, GATE},

    /* Traces */
    {"load-failed", NOTE, .topic = "failure"},
    {"look-up-failed", NOTE, .topic = "failure"},
    {"launch-failed", NOTE, .topic = "failure"},
    {"kernel-failed", NOTE, .topic = "failure"},
    {"call-failed", NOTE, 0, "`fatinspect doctor -- COMMAND` looks for the cause.", "failure"},
    {"stub-launched", WARNING, .topic = "stub"},
    {"not-judged", NOTE},
    {"not-seen", WARNING, .topic = "unseen"},
    {"not-awaited", NOTE, 0,
     "Have the program wait for the GPU before it ends, as with cudaDeviceSynchronize().", "unseen"},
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

/* Users may spell a code in more than one way. */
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
