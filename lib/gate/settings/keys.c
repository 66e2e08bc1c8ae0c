#include "gate/settings/keys.h"

#define POLICY(name) .field = offsetof(struct fields, policy.name)
#define OPTION(name) .field = offsetof(struct fields, options.name)

/* clang-format off */
static const struct key keys[] = {
    {"paths", WILD_PATHS, FOR_CHECK},

    {"gpu", GPUS, FOR_BOTH, "gpus", "GPUs by capability or name: sm_90,\"RTX 4090\",T4@535, or all"},
    {"driver", A_DRIVER, FOR_BOTH, "gpus", "judge with this driver: 535.104.05, 570 or 12.4"},
    {"fleet", FILES, FOR_BOTH, "gpus",
     "GPUs and drivers from nvidia-smi --query-gpu=name,driver_version"},
    {"device", LOCAL_GPUS, FOR_BOTH, "gpus", "local GPU number N, or all"},
    {"force-jit", A_SWITCH, FOR_BOTH, "jit", "judge as under CUDA_FORCE_PTX_JIT=1"},
    {"disable-jit", A_SWITCH, FOR_BOTH, "jit", "judge as under CUDA_DISABLE_PTX_JIT=1"},

    {"allow", ALLOWED_CODES, FOR_BOTH | IN_RULE, "gate",
     "accept findings with these codes: undecided, unknown, ...", POLICY(allow)},
    {"deny", DENIED_CODES, FOR_BOTH, "gate",
     "fail on the warnings and notes with these codes", POLICY(deny)},
    {"baseline", A_PATH, FOR_EACH_GATE, "gate",
     "accept the findings that FILE lists", POLICY(baseline)},
    {"junit", A_PATH, FOR_EACH_GATE, "gate", "also write JUnit XML; - for standard output"},
    {"markdown", A_PATH, FOR_EACH_GATE, "gate",
     "also write Markdown for a pull request; - for standard output"},
    {"html", A_PATH, FOR_EACH_GATE, "html",
     "also write a page with the matrix, a treemap and a kernel search"},
    {"json", A_SWITCH, FOR_EACH_GATE, "json", "write the result as JSON"},
    {"deep", A_SWITCH, FOR_BOTH, "deep",
     "also decode the chosen images, and look for damage", .flag = FATINSPECT_DEEP},
    {"used", A_PATH, FOR_CHECK, "used", "fail on a gap or stub that the run recorded in FILE reached"},

    {"no-jit", A_SWITCH, FOR_CHECK, "check",
     "fail if a GPU would have to compile PTX", .flag = FATINSPECT_POLICY_NO_JIT},
    {"no-stubs", A_SWITCH, FOR_CHECK, "check",
     "fail if a kernel is a stub on a GPU", .flag = FATINSPECT_POLICY_NO_STUBS},
    {"no-debug", A_SWITCH, FOR_CHECK, "check",
     "fail on code that was built with nvcc -G", .flag = FATINSPECT_POLICY_NO_DEBUG},
    {"no-lineinfo", A_SWITCH, FOR_CHECK, "check",
     "fail on code that was built with nvcc -lineinfo", .flag = FATINSPECT_POLICY_NO_LINEINFO},
    {"archs", AN_ARCH_LIST, FOR_CHECK, "check",
     "each file must be built for these targets", POLICY(archs)},
    {"no-surplus", A_SWITCH, FOR_CHECK, "check",
     "with --archs: fail on targets that LIST does not name", .flag = FATINSPECT_POLICY_NO_SURPLUS},
    {"together", A_SWITCH, FOR_CHECK, "check",
     "with --archs: the files together must cover LIST, not each one",
     .flag = FATINSPECT_POLICY_TOGETHER},
    {"dialect", A_TEXT, FOR_CHECK, "check",
     "the syntax of LIST: torch, torch-build, cmake, nvcc or tensorflow", POLICY(dialect)},
    {"newest-ptx", A_SWITCH, FOR_CHECK, "check",
     "there must be PTX for the newest arch", .flag = FATINSPECT_POLICY_NEWEST_PTX},
    {"floor", A_GPU, FOR_CHECK, "check",
     "the oldest arch that all files are built for must be ARCH", POLICY(floor)},
    {"max-driver", A_DRIVER, FOR_CHECK, "check",
     "fail if a file needs a newer driver than this", POLICY(max_driver)},
    {"max-size", A_SIZE, FOR_CHECK, "check",
     "fail if a PATH, such as a wheel, is larger", POLICY(max_size)},
    {"max-code-size", A_SIZE, FOR_CHECK, "check",
     "fail if a file stores more GPU code", POLICY(max_code_size)},
    {"max-registers", A_COUNT, FOR_CHECK | IN_RULE, "check",
     "fail if a kernel uses more registers", POLICY(max_registers)},
    {"max-stack", A_SIZE_OR_ZERO, FOR_CHECK | IN_RULE, "check",
     "fail if a kernel has more stack; 0 rules out spills", POLICY(max_stack)},
    {"max-shared", A_SIZE_OR_ZERO, FOR_CHECK | IN_RULE, "check",
     "fail if a kernel has more static shared memory", POLICY(max_shared)},
    {"min-block", A_COUNT, FOR_CHECK | IN_RULE, "check",
     "fail if a kernel's registers rule out a block of N threads", POLICY(min_block), .most = 1024},

    {"max-growth", A_GROWTH, FOR_BOTH, "diff",
     "fail if all GPU code grew by more: 5% or 10MB", POLICY(max_growth)},
    {"top", A_NUMBER, FOR_BOTH, "diff", "changed kernels to show; 0 for all (default: 10)"},

    {"include", PATTERNS, FOR_BOTH, "inputs",
     "read only the binaries that match; repeatable", OPTION(include)},
    {"exclude", PATTERNS, FOR_BOTH, "inputs",
     "leave out files and folders that match; repeatable", OPTION(exclude)},
    {"tag", A_TEXT, FOR_BOTH, "inputs",
     "of several container images, read this one; or write PATH:NAME", OPTION(tag)},
    {"platform", A_TEXT, FOR_BOTH, "inputs",
     "of a container image, read this platform: linux/arm64", OPTION(platform)},
    {"jobs", A_COUNT, FOR_BOTH, "inputs", "work on N cores (default: all that the quota allows)",
     offsetof(struct fields, jobs), .most = 1024},

    {"max-image-size", A_SIZE, FOR_BOTH, "limits",
     "one image, once expanded (1GiB)", OPTION(max_image_size)},
    {"max-total-size", A_SIZE, FOR_BOTH, "limits",
     "all that a file expands to (256GiB)", OPTION(max_total_size)},
    {"max-member-size", A_SIZE, FOR_BOTH, "limits",
     "one member of a package (16GiB)", OPTION(max_member_size)},
    {"max-entries", A_COUNT, FOR_BOTH, "limits",
     "images or members in one file (2000000)", OPTION(max_entries)},
    {"max-depth", A_COUNT, FOR_BOTH, "limits",
     "packages within packages (8)", OPTION(max_depth), .most = 100},
    {"max-name-length", A_SIZE, FOR_BOTH, "limits", "one name (64KiB)", OPTION(max_name_length)},
    {"max-demangled-size", A_SIZE, FOR_BOTH, "limits",
     "one name, once demangled (256KiB)", OPTION(max_demangled_size)},

    {"file", PATTERNS, IN_RULE},
    {"source", PATTERNS, IN_RULE},
    {"kernel", PATTERNS, IN_RULE},
    {"runs-on", GPU_SPANS, IN_RULE},
};
/* clang-format on */

const struct key *fatinspect_key_at(size_t index)
{
    return index < COUNT_OF(keys) ? &keys[index] : NULL;
}

const struct key *fatinspect_key_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (equal(keys[i].name, name))
            return &keys[i];
    return NULL;
}

const char *fatinspect_key_text(size_t index, fatinspect_key_part part)
{
    static const char *const value_names[DENIED_CODES + 1] = {
        [A_NUMBER] = "N",        [A_COUNT] = "N",           [A_SIZE] = "SIZE",
        [A_TEXT] = "NAME",       [A_SIZE_OR_ZERO] = "SIZE", [A_GROWTH] = "AMOUNT",
        [A_DRIVER] = "VERSION",  [A_GPU] = "ARCH",          [A_PATH] = "FILE",
        [AN_ARCH_LIST] = "LIST", [PATTERNS] = "PATTERN",    [FILES] = "FILE",
        [WILD_PATHS] = "PATH",   [GPUS] = "LIST",           [GPU_SPANS] = "LIST",
        [LOCAL_GPUS] = "N",      [ALLOWED_CODES] = "CODES", [DENIED_CODES] = "CODES"};
    const struct key *key = fatinspect_key_at(index);
    if (!key)
        return NULL;
    const char *const parts[] = {key->name, value_names[key->kind], key->help, key->group};
    return (size_t)part < COUNT_OF(parts) ? parts[part] : NULL;
}
