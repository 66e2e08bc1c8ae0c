#include "core/verdict/advice.h"

#include "core/index/known_libraries.h"
#include "core/verdict/words.h"

struct advice {
    const fatinspect_answer *answer;
    const char *product;
    char build[128];                /* "a build", or "a build of torch" */
    const char *verb, *verb_within; /* "Use" and "use", or "Install" and "install" */
    struct text *text;
};

static const struct {
    reason_set blocker;
    const char *advice;
    bool is_for_builder;
} phrases[] = {
    {BLOCKER(NOT_DEVICE_LINKED),
     "Add the device link: link with nvcc, or add the object that nvcc -dlink writes. In CMake, "
     "set CUDA_RESOLVE_DEVICE_SYMBOLS.",
     true},
    {BLOCKER(LTO_ONLY), "Finish the device link (nvcc -dlto, or nvJitLink), or add a cubin or PTX.",
     true},
    {BLOCKER(JIT_DISABLED), "Unset CUDA_DISABLE_PTX_JIT and CUDA_DISABLE_JIT, or use a build with "
                            "machine code for this GPU."},
    {BLOCKER(CUBINS_IGNORED), "Unset CUDA_FORCE_PTX_JIT and CUDA_FORCE_JIT."},
    {BLOCKER(BLOCK_TOO_LARGE), "Require a smaller block, or let the kernel use fewer registers.",
     true},
    {BLOCKER(CLUSTER_TOO_LARGE),
     "Require a cluster of at most 8 blocks, which every GPU with clusters supports.", true},
    {BLOCKER(PTX_HAS_BOM), "Save the file as UTF-8 without a byte order mark."},
    {BLOCKER(PTX_HAS_CR), "Save the file with LF or CRLF line endings."},
    {BLOCKER(PTX_IS_32_BIT), "Use a 64-bit build.", true},
    {BLOCKER(IMAGE_DAMAGED), "Download or build the file again."},
    {BLOCKER(HEADER_MISMATCH),
     "Build the file again, and check any tool that changes it afterwards.", true},
    {BLOCKER(KERNEL_MISSING),
     "Compile the kernel for this GPU too. Look for a __CUDA_ARCH__ test around the kernel.", true},
    {BLOCKER(UNRESOLVED_SYMBOL),
     "Link the device code (nvcc -dlink) with the code that defines the symbol.", true},
    {BLOCKER(NEEDS_LINKING), "Inspect the linked result. If a program loads this code directly, "
                             "link the code with nvcc -dlink, or build it without -rdc."},
    {BLOCKER(LINK_UNSETTLED), "If this file is only a part of a program or library, inspect the "
                              "finished program or library. Otherwise, test the file on that GPU."},
    {BLOCKER(NO_KERNELS),
     "Nothing, unless the host code uses device variables. If it does, use a build for this GPU."},
};

/* Ends a sentence about a build for this GPU: with the flags for it, and the toolkits that can. */
static void describe_build(const struct advice *advice)
{
    struct words list;
    struct text capabilities = text_in(list.s, sizeof list.s);
    unsigned first_toolkit = 0;
    unsigned last_toolkit = 0;
    const fatinspect_answer *one;
    for (size_t i = 0; (one = spoken_for(advice->answer, i)); i++) {
        const struct arch_facts *facts = one->device->facts;
        unsigned arch = one->device->arch;
        if (repeats_an_arch(advice->answer, i))
            continue;
        if (!advice->product)
            fatinspect_text_add(advice->text, "%s -gencode arch=compute_%u,code=sm_%u",
                                i ? "" : " (nvcc", arch, arch);
        fatinspect_text_join(&capabilities, ";", "%u.%u", arch / 10, arch % 10);
        if (predates_gpu(one))
            first_toolkit = MAX(first_toolkit, facts->first_toolkit);
        else if (facts && facts->last_toolkit && !has(one, BLOCKER(TOOLKIT_TOO_NEW)) &&
                 (!last_toolkit || facts->last_toolkit < last_toolkit))
            last_toolkit = facts->last_toolkit;
    }
    const char *quote = strchr(list.s, ';') ? "\"" : "";
    if (!advice->product)
        fatinspect_text_add(advice->text, ", or TORCH_CUDA_ARCH_LIST=%s%s%s)", quote, list.s,
                            quote);
    if (first_toolkit)
        fatinspect_text_add(advice->text, ", which needs CUDA %s or later%s",
                            fatinspect_version_text(first_toolkit).s,
                            last_toolkit ? " for the newest GPU" : "");
    if (last_toolkit)
        fatinspect_text_add(
            advice->text, ", %s CUDA %s or earlier%s", first_toolkit ? "and" : "which needs",
            fatinspect_version_text(last_toolkit).s, first_toolkit ? " for the oldest GPU" : "");
    fatinspect_text_add(advice->text, ".");
}

static void advise_missing_code(const struct advice *advice)
{
    const fatinspect_answer *answer = advice->answer;
    const struct arch_facts *facts = answer->device->facts;
    if (answer->intent == FATINSPECT_INTENT_UNDECIDED)
        SENTENCE(advice->text, "If the program calls these kernels, %s %s", advice->verb_within,
                 advice->build);
    else
        SENTENCE(advice->text, "%s %s", advice->verb, advice->build);
    /* Packages are offered by CUDA version, so that is what their users look for. */
    if (advice->product && predates_gpu(answer)) {
        fatinspect_text_add(advice->text, " for CUDA %s or later.",
                            fatinspect_version_text(facts->first_toolkit).s);
    } else {
        bool is_uneven = has(answer, BLOCKER(LINK_INCOMPLETE) | BLOCKER(KERNEL_MISSING));
        fatinspect_text_add(advice->text, " that includes %s%s", GPU_OF(answer),
                            is_uneven && !advice->product ? " in every source file" : "");
        describe_build(advice);
    }
    SENTENCE(advice->text, "A newer driver or system CUDA toolkit will not help%s.",
             has(answer, DRIVER_BLOCKERS) ? " with the missing code" : "");
}

static bool can_be_precompiled(const fatinspect_answer *part)
{
    return counted_role(part) == FATINSPECT_ROLE_REGISTERED && !part->fatbin->bare &&
           fatinspect_precompiling_helps(part);
}

/* For a whole file, it must leave nothing that the driver refuses. */
static bool precompiling_serves(const fatinspect_answer *answer)
{
    if (!answer->whole)
        return can_be_precompiled(answer);
    bool serves = false;
    FOR_EACH (fatbin, answer->whole->file->fatbins) {
        const fatinspect_answer *part = &answer->whole->fatbins[fatinspect_fatbin_index(fatbin)];
        if (!decides(answer->whole, fatbin) || is_intended(part))
            continue;
        if (!can_be_precompiled(part) && has(part, DRIVER_BLOCKERS | BLOCKER(JIT_DISABLED)))
            return false;
        serves |= can_be_precompiled(part);
    }
    return serves;
}

/* What to give `precompile` for this file. Empty if it does not rewrite such a file. */
static struct words path_to_precompile(const fatinspect_file *file)
{
    const fatinspect_package *top = file->parent;
    while (top && top->parent)
        top = top->parent;
    bool is_on_disk = file->source.kind == SOURCE_FILE || file->source.kind == SOURCE_CLOSED_FILE;
    bool is_in_memory = !top && file->source.kind == SOURCE_MEMORY;
    if (is_closed_library(file) || is_for_windows(file) || is_in_memory)
        return (struct words){""};
    if (file->layer)
        return fatinspect_quoted(fatinspect_words("/%s", file->member).s);
    if (top && (ends_with(top->path, ".whl") || ends_with(top->path, ".a")))
        return fatinspect_quoted(top->path);
    if (top || !is_on_disk)
        return fatinspect_words("FILE");
    return fatinspect_quoted(
        fatinspect_words("%s%s", *file->path == '-' ? "./" : "", file->path).s);
}

/* Such as "`fatinspect precompile libk.so --gpu sm_90@550 --in-place`". Empty if that is no help.
 */
static struct words precompile_command(const fatinspect_answer *answer)
{
    struct words command = {""};
    struct text text = text_in(command.s, sizeof command.s);
    if (!answer->fatbin || !precompiling_serves(answer))
        return command;
    const fatinspect_file *file = answer->fatbin->file;
    struct words path = path_to_precompile(file);
    if (!*path.s)
        return command;
    fatinspect_text_add(&text, "`fatinspect precompile %s --gpu", path.s);
    const fatinspect_answer *one;
    for (size_t i = 0; (one = spoken_for(answer, i)); i++) {
        unsigned driver = one->device->driver.cuda;
        fatinspect_text_add(&text, "%s%s%s%s", i ? "," : " ", one->device->target.s,
                            driver ? "@" : "", driver ? fatinspect_driver_option(driver).s : "");
    }
    fatinspect_text_add(&text, " --in-place`%s",
                        file->layer                             ? " in the Dockerfile"
                        : file->parent && equal(path.s, "FILE") ? " on the installed file"
                                                                : "");
    return command;
}

bool fatinspect_precompiling_is_advised(const fatinspect_answer *answer)
{
    return *precompile_command(answer).s;
}

/* From CUDA 11 on, a driver runs the machine code of every toolkit of its major. */
static void advise_older_toolkit(const struct advice *advice, const char *lead)
{
    struct driver driver = judged_driver(advice->answer->device);
    unsigned major = driver.cuda / 1000;
    bool may_lack_zstd = major == 12 && driver.cuda < ZSTD_DRIVER && !advice->product;
    if (major < 11 || !fatinspect_driver_runs_toolkit(driver, VERSION(major, 9)))
        SENTENCE(advice->text, "%s made with CUDA %s or earlier.", lead,
                 fatinspect_version_text(driver.cuda).s);
    else
        SENTENCE(advice->text, "%s made with any CUDA %u.x that has machine code for %s%s.", lead,
                 major, GPU_OF(advice->answer), may_lack_zstd ? ", and no zstd compression" : "");
}

/* For each thing that the given driver cannot handle: a fix that needs no newer driver. */
static void advise_instead_of_driver(const struct advice *advice)
{
    const fatinspect_answer *answer = advice->answer;
    struct text *text = advice->text;
    struct label cuda = fatinspect_version_text(judged_driver(answer->device).cuda);
    char lead[sizeof advice->build + 16];
    struct text words = text_in(lead, sizeof lead);
    fatinspect_text_add(&words, "%s%s %s", answer->driver_helps ? "Or " : "",
                        answer->driver_helps ? advice->verb_within : advice->verb, advice->build);
    if (fatinspect_is_precompiled_too_new(answer))
        SENTENCE(text,
                 "Or reinstall the original %s. If you precompile it again, name this driver.",
                 advice->product ? advice->product : "file");
    else if (has(answer, BLOCKER(TOOLKIT_TOO_NEW)))
        advise_older_toolkit(advice, lead);
    else if (advice->product && has(answer, DRIVER_BLOCKERS & ~BLOCKER(PARAMETERS_TOO_LARGE)))
        SENTENCE(text, "%s for CUDA %s or earlier.", lead, cuda.s);
    else if (has(answer, BLOCKER(LINK_TOO_NEW)))
        SENTENCE(text, "%s whose device link includes %s.", lead, GPU_OF(answer));
    else if (has(answer, BLOCKER(PTX_TOO_NEW)))
        SENTENCE(text, "%s with machine code for %s, or one made with CUDA %s or earlier.", lead,
                 GPU_OF(answer), cuda.s);
    else if (has(answer, BLOCKER(ZSTD_UNSUPPORTED)))
        SENTENCE(text, "%s made with nvcc --compress-mode=speed.", lead);
    else if (has(answer, BLOCKER(ENTRY_TOO_NEW)))
        SENTENCE(text, "%s with a cubin for %s, made without --concat.", lead, GPU_OF(answer));
}

static void advise_compat(const fatinspect_answer *answer, struct text *text)
{
    const fatinspect_device *device = answer->device;
    bool is_on_windows = fatinspect_driver_is_for_windows(device->driver) ||
                         (answer->fatbin && is_for_windows(answer->fatbin->file));
    if (device->compat != COMPAT_SUPPORTED || is_on_windows ||
        answer->oldest_driver <= device->driver.cuda || has(answer, BLOCKER(DRIVER_PREDATES_GPU)))
        return;
    SENTENCE(text,
             "On Linux, you can install NVIDIA's cuda-compat package for CUDA %s or later instead, "
             "if the package supports the installed driver.",
             fatinspect_version_text(answer->oldest_driver).s);
}

static void advise_driver(const struct advice *advice)
{
    const fatinspect_answer *answer = advice->answer;
    struct text *text = advice->text;
    const struct arch_facts *facts = answer->device->facts;
    bool past_last = facts && facts->last_driver && answer->oldest_driver > facts->last_driver;
    if (facts && has(answer, BLOCKER(DRIVER_DROPPED_GPU)))
        SENTENCE(text, "Go back to %s, the last driver that supports this GPU.",
                 fatinspect_driver_text(facts->last_driver).s);
    if (answer->driver_helps) {
        bool early_release = answer->oldest_driver <= answer->device->driver.cuda;
        if (facts && facts->jetson)
            SENTENCE(text,
                     "Upgrade to a JetPack with CUDA %s or later, if there is one for this Jetson.",
                     fatinspect_version_text(answer->oldest_driver).s);
        else
            SENTENCE(text, "Upgrade to %s%s or later.", early_release ? "the last release of " : "",
                     fatinspect_driver_text(answer->oldest_driver).s);
    } else if (facts && has(answer, BLOCKER(DRIVER_PREDATES_GPU))) {
        SENTENCE(text, "The GPU itself needs %s or later.",
                 fatinspect_driver_text(facts->first_driver).s);
    } else if (past_last && has(answer, DRIVER_BLOCKERS)) {
        SENTENCE(text, "A newer driver will not help: %s is the last one that supports this GPU.",
                 fatinspect_driver_text(facts->last_driver).s);
    }
    struct words command = answer->driver_helps ? precompile_command(answer) : (struct words){""};
    if (*command.s)
        SENTENCE(text, "Or keep the driver, and compile the code for it with %s.", command.s);
    if (!has(answer, BLOCKER(DRIVER_PREDATES_GPU)))
        advise_instead_of_driver(advice);
    if (answer->driver_helps)
        advise_compat(answer, text);
}

static void add_phrases(const struct advice *advice)
{
    bool is_misbuilt = false;
    for (size_t i = 0; i < COUNT_OF(phrases); i++) {
        if (!has_phrase(advice->answer, phrases[i].blocker))
            continue;
        if (advice->product && phrases[i].is_for_builder)
            is_misbuilt = true;
        else
            SENTENCE(advice->text, "%s", phrases[i].advice);
    }
    if (is_misbuilt)
        SENTENCE(advice->text,
                 "Install another release of %s, and report the problem to its maintainers.",
                 advice->product);
}

static void advise(const struct advice *advice)
{
    const fatinspect_answer *answer = advice->answer;
    struct text *text = advice->text;
    bool is_incomplete =
        has(answer, BLOCKER(LINK_INCOMPLETE)) && !has(answer, BLOCKER(CUBINS_IGNORED));
    bool lacks_build =
        has(answer, BLOCKER(NO_IMAGE)) || is_incomplete || was_left_out_by_nvlink(answer);
    if (answer->reason == FATINSPECT_REASON_JIT_FORCED) {
        SENTENCE(text, "Unset CUDA_FORCE_PTX_JIT and CUDA_FORCE_JIT to use the machine code.");
    } else if (answer->verdict == FATINSPECT_VERDICT_JIT) {
        struct words command = precompile_command(answer);
        SENTENCE(text, "The first start is slow. Later starts use the driver's cache, if the code "
                       "fits in it (CUDA_CACHE_MAXSIZE).");
        SENTENCE(text, "To avoid the delay, %s%s%s%s %s for %s", *command.s ? "run " : "",
                 command.s, *command.s ? ". Or " : "", advice->verb_within, advice->build,
                 GPU_OF(answer));
        describe_build(advice);
    } else if (slimmed_for_others(answer)) {
        SENTENCE(text,
                 "Reinstall the original %s. If you slim it again, add %s to --gpu. A newer driver "
                 "will not help.",
                 advice->product ? advice->product : "file", GPU_OF(answer));
    } else if (lacks_build) {
        advise_missing_code(advice);
    }
    advise_driver(advice);
    add_phrases(advice);
    if (answer->blockers == BLOCKER(JIT_DISABLED) && *precompile_command(answer).s)
        SENTENCE(text, "%s adds that code.", precompile_command(answer).s);
    if (has(answer, DOUBTS & ~(BLOCKER(NEEDS_LINKING) | BLOCKER(LINK_UNSETTLED))))
        SENTENCE(
            text,
            "To find out, run `fatinspect smoke` on that GPU. Or add an ordinary cubin for %s.",
            GPU_OF(answer));
    if (answer->reason == FATINSPECT_REASON_STARTUP_FAILS)
        SENTENCE(text, "Fix the fatbin that has the managed variables, so that it loads.");
    else if (answer->verdict == FATINSPECT_VERDICT_NONE && !lacks_build &&
             !has(answer, DRIVER_BLOCKERS | BLOCKER(DRIVER_DROPPED_GPU)))
        SENTENCE(text, "A newer driver will not help.");
}

void fatinspect_advise(const fatinspect_answer *answer, const char *product, struct text *text)
{
    struct advice advice = {answer, product, .verb = product ? "Install" : "Use",
                            product ? "install" : "use", text};
    struct text build = text_in(advice.build, sizeof advice.build);
    fatinspect_text_add(&build, "a build%s%s", product ? " of " : "", product ? product : "");
    if (answer->reason == FATINSPECT_REASON_NOT_FOR_DRIVER)
        return;
    if (is_intended(answer) && answer->reason != FATINSPECT_REASON_NO_KERNELS) {
        SENTENCE(text,
                 "If the program never calls this code on %s, no rebuild is needed. Otherwise, %s.",
                 GPU_OF(answer),
                 answer->driver_helps ? "a newer driver will help"
                                      : "it needs another build, not a newer driver");
    } else if (has(answer, BLOCKER(WRONG_HOST))) {
        SENTENCE(text, "%s %s for aarch64 that includes %s", advice.verb, advice.build,
                 GPU_OF(answer));
        describe_build(&advice);
    } else {
        advise(&advice);
    }
}

char *fatinspect_answer_advice(const fatinspect_answer *answer, char *buffer, size_t size)
{
    struct text text = text_in(buffer, size);
    fatinspect_advise(answer, NULL, &text);
    return buffer;
}

void fatinspect_advise_on_stub(const fatinspect_answer *answer, const char *product,
                               struct text *text)
{
    const fatinspect_device *gpu = answer->device;
    const fatinspect_image *image = answer->image;
    bool is_for_gpu = image && image->target.arch == gpu->arch;
    bool may_need_suffix = gpu->arch >= 90 && !(is_for_gpu && image->target.suffix);
    if (product)
        SENTENCE(text,
                 "Install a build of %s that supports %s in these kernels, or avoid the "
                 "feature that calls them.",
                 product, gpu->target.s);
    else if (is_for_gpu)
        SENTENCE(text, "The code is already built for this GPU. Check what `#if __CUDA_ARCH__` "
                       "removes from its source.");
    else
        SENTENCE(text, "Build the code for exactly %s.", gpu->target.s);
    if (!product && may_need_suffix)
        SENTENCE(text, "Some kernels need the target %sa.", gpu->target.s);
    SENTENCE(text, "A newer driver will not help.");
}
