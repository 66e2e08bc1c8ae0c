/*
 * The table of all settings. The command line, policy files and Python use the same keys.
 *
 * A help text may have at most 71 characters, so that --help fits in 100 columns. After you change
 * the table, run docs/make_tables.py to update docs/options.md.
 */
#include "gate/settings/keys.h"

#define POLICY(name) .field = offsetof(struct fields, policy.name)
#define OPTION(name) .field = offsetof(struct fields, options.name)

/* clang-format off */
static const struct key keys[] = {
    {"paths", WILD_PATHS, FOR_CHECK},

    {"gpu", GPUS, FOR_BOTH, "gpus",
     "GPU names or compute capabilities: sm_90,\"RTX 4090\",T4@535, or all"},
    {"driver", A_DRIVER, FOR_BOTH, "gpus", "assume this driver: 535.104.05, 570 or 12.4"},
    {"fleet", FILES, FOR_BOTH, "gpus",
     "read GPUs from the CSV of nvidia-smi --query-gpu=name,driver_version"},
    {"device", LOCAL_GPUS, FOR_BOTH, "gpus", "use local GPU number N, or all"},
    {"force-jit", A_SWITCH, FOR_BOTH, "jit", "assume CUDA_FORCE_PTX_JIT=1"},
    {"disable-jit", A_SWITCH, FOR_BOTH, "jit", "assume CUDA_DISABLE_PTX_JIT=1"},

    {"allow", ALLOWED_CODES, FOR_BOTH | IN_RULE, "gate",
     "accept the findings with these codes", POLICY(allow)},
    {"deny", DENIED_CODES, FOR_BOTH, "gate",
     "fail on warnings and notes with these codes", POLICY(deny)},
    {"baseline", A_PATH, FOR_EACH_GATE, "gate",
     "accept the findings that FILE lists", POLICY(baseline)},
    {"junit", A_PATH, FOR_EACH_GATE, "gate", "also write JUnit XML; - means standard output"},
    {"markdown", A_PATH, FOR_EACH_GATE, "gate", "also write Markdown; - means standard output"},
    {"html", A_PATH, FOR_EACH_GATE, "html", "also write an HTML report"},
    {"json", A_SWITCH, FOR_EACH_GATE, "json", "write the result as JSON"},
    {"deep", A_SWITCH, FOR_BOTH, "deep",
     "also decode the chosen images, to find damage", .flag = FATINSPECT_DEEP},
    {"used", A_PATH, FOR_CHECK, "used", "fail if a kernel used in this trace does not work"},

    {"no-jit", A_SWITCH, FOR_CHECK, "check",
     "fail if the driver must compile PTX", .flag = FATINSPECT_POLICY_NO_JIT},
    {"no-stubs", A_SWITCH, FOR_CHECK, "check",
     "fail if a kernel is a stub (empty, or only traps)", .flag = FATINSPECT_POLICY_NO_STUBS},
    {"no-debug", A_SWITCH, FOR_CHECK, "check",
     "fail on code built with nvcc -G", .flag = FATINSPECT_POLICY_NO_DEBUG},
    {"no-lineinfo", A_SWITCH, FOR_CHECK, "check",
     "fail on code built with nvcc -lineinfo", .flag = FATINSPECT_POLICY_NO_LINEINFO},
    {"archs", AN_ARCH_LIST, FOR_CHECK, "check",
     "fail if a file lacks one of these architectures", POLICY(archs)},
    {"no-surplus", A_SWITCH, FOR_CHECK, "check",
     "with --archs: also fail on other architectures", .flag = FATINSPECT_POLICY_NO_SURPLUS},
    {"together", A_SWITCH, FOR_CHECK, "check",
     "with --archs: check all files together, not each file", .flag = FATINSPECT_POLICY_TOGETHER},
    {"dialect", A_TEXT, FOR_CHECK, "check",
     "syntax of --archs: torch, torch-build, cmake, nvcc or tensorflow", POLICY(dialect)},
    {"newest-ptx", A_SWITCH, FOR_CHECK, "check",
     "fail if the newest architecture has no PTX", .flag = FATINSPECT_POLICY_NEWEST_PTX},
    {"floor", A_GPU, FOR_CHECK, "check",
     "fail unless ARCH is the oldest architecture that all files support", POLICY(floor)},
    {"max-driver", A_DRIVER, FOR_CHECK, "check",
     "fail if a file needs a newer driver", POLICY(max_driver)},
    {"max-size", A_SIZE, FOR_CHECK, "check",
     "fail if a PATH, such as a wheel, is larger", POLICY(max_size)},
    {"max-code-size", A_SIZE, FOR_CHECK, "check",
     "fail if a file stores more GPU code", POLICY(max_code_size)},
    {"max-registers", A_COUNT, FOR_CHECK | IN_RULE, "check",
     "fail if a kernel uses more registers per thread", POLICY(max_registers)},
    {"max-stack", A_SIZE_OR_ZERO, FOR_CHECK | IN_RULE, "check",
     "fail if a kernel uses more stack per thread", POLICY(max_stack)},
    {"max-shared", A_SIZE_OR_ZERO, FOR_CHECK | IN_RULE, "check",
     "fail if a kernel uses more static shared memory", POLICY(max_shared)},
    {"min-block", A_COUNT, FOR_CHECK | IN_RULE, "check",
     "fail if a kernel uses too many registers for N threads", POLICY(min_block), .most = 1024},

    {"max-growth", A_GROWTH, FOR_BOTH, "diff",
     "fail if the total GPU code grew by more: 5% or 10MB", POLICY(max_growth)},
    {"top", A_NUMBER, FOR_BOTH, "diff", "show N changed kernels; 0 shows all (default: 10)"},

    {"include", PATTERNS, FOR_BOTH, "inputs",
     "read only matching binaries; can be repeated", OPTION(include)},
    {"exclude", PATTERNS, FOR_BOTH, "inputs",
     "skip matching files and folders; can be repeated", OPTION(exclude)},
    {"tag", A_TEXT, FOR_BOTH, "inputs",
     "choose a container image by its tag; same as PATH:NAME", OPTION(tag)},
    {"platform", A_TEXT, FOR_BOTH, "inputs",
     "choose a container image's platform, such as linux/arm64", OPTION(platform)},
    {"jobs", A_COUNT, FOR_BOTH, "inputs",
     "use N CPU cores (default: all available)", offsetof(struct fields, jobs), .most = 1024},

    {"max-image-size", A_SIZE, FOR_BOTH, "limits",
     "size of one decompressed image (1GiB)", OPTION(max_image_size)},
    {"max-total-size", A_SIZE, FOR_BOTH, "limits",
     "size of one decompressed file (256GiB)", OPTION(max_total_size)},
    {"max-member-size", A_SIZE, FOR_BOTH, "limits",
     "size of one file in a package (16GiB)", OPTION(max_member_size)},
    {"max-entries", A_COUNT, FOR_BOTH, "limits",
     "number of images or members in one file (2000000)", OPTION(max_entries)},
    {"max-depth", A_COUNT, FOR_BOTH, "limits",
     "depth of nested packages (8)", OPTION(max_depth), .most = 100},
    {"max-name-length", A_SIZE, FOR_BOTH, "limits",
     "length of one name (64KiB)", OPTION(max_name_length)},
    {"max-demangled-size", A_SIZE, FOR_BOTH, "limits",
     "length of one demangled name (256KiB)", OPTION(max_demangled_size)},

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
