/* Writes the sentences that explain an answer: why the code runs or does not run. */
#include "core/index/target_set.h"
#include "core/target/cuda_error.h"
#include "core/verdict/evidence.h"
#include "core/verdict/words.h"

static struct label driver_of(const fatinspect_answer *answer)
{
    return fatinspect_driver_text(judged_driver(answer->device).cuda);
}

/* Points out code that a person would expect to serve this GPU. */
static void explain_near_miss(const fatinspect_answer *answer, const struct target_set *set,
                              struct text *text)
{
    unsigned gpu = answer->device->arch;
    for (size_t i = set->count; i-- > 0;) {
        struct target plain = {set->items[i].kind, set->items[i].arch, '\0'};
        if (set->items[i].suffix && fatinspect_target_fit(plain, gpu, 0) == FIT_YES) {
            SENTENCE(text, "%s code runs only on %s.", fatinspect_target_text(set->items[i]).s,
                     set->items[i].suffix == 'a' ? "exactly that compute capability"
                                                 : "GPUs of its own family");
            return;
        }
    }
}

/* Such as "a.cu, b.cu and 4 unnamed sources lack sm_75". */
static void name_sources(const fatinspect_answer *answer, const fatinspect_gap *gap,
                         struct text *text)
{
    enum {
        MOST_NAMED = 4
    };
    size_t named = MIN(gap->source_count, (size_t)MOST_NAMED);
    size_t rest = gap->source_count - named + gap->unnamed_count;
    SENTENCE(text, "%.100s", gap->sources[0]);
    for (size_t i = 1; i < named; i++)
        fatinspect_text_add(text, "%s%.100s", i + 1 == named && !rest ? " and " : ", ",
                            gap->sources[i]);
    if (rest)
        fatinspect_text_add(text, " and %s",
                            fatinspect_count_text(
                                rest, rest > gap->unnamed_count ? "more source" : "unnamed source")
                                .s);
    fatinspect_text_add(text, " %s %s", named + rest > 1 ? "lack" : "lacks", GPU_OF(answer));
}

/* `gap` may be NULL. */
static void explain_no_image(const fatinspect_answer *answer, const fatinspect_gap *gap,
                             struct text *text)
{
    struct target_set set = {0};
    bool whole_file = answer->whole && answer->verdict == FATINSPECT_VERDICT_NONE &&
                      !(answer->blockers & (BLOCKER(PTX_TOO_NEW) | BLOCKER(CUBINS_IGNORED))) &&
                      !answer->oldest_driver;
    if (answer->whole && !whole_file) {
        SENTENCE(text, "Some of its fatbins have no code for %s.", GPU_OF(answer));
        return;
    }
    if (whole_file) {
        FOR_EACH (fatbin, answer->whole->file->fatbins)
            if (decides(answer->whole, fatbin) &&
                !fatinspect_answer_fatbin(answer, fatinspect_fatbin_index(fatbin))->image)
                fatinspect_target_set_add_fatbin(&set, fatbin);
    } else {
        fatinspect_target_set_add_fatbin(&set, answer->fatbin);
    }
    bool was_slimmed = answer->fatbin && has_lost_images(answer->fatbin);
    if (gap && gap->source_count) {
        name_sources(answer, gap, text);
        static const char *const what_is_left[2][2] = {
            {"there is no code", "there is only "},
            {"slimming removed the code for other GPUs", "slimming has left only "}};
        fatinspect_text_add(text, ": %s", what_is_left[was_slimmed][set.count != 0]);
    } else if (!set.count && was_slimmed &&
               !is_slimmed_for_others(answer->fatbin->file, answer->device->arch)) {
        SENTENCE(text, "This part had no code for %s, and slimming removed the code for other GPUs",
                 GPU_OF(answer));
    } else {
        SENTENCE(text, "It has no code for %s%s", GPU_OF(answer),
                 set.count ? ", only " : " or any GPU");
    }
    fatinspect_target_set_write(&set, text);
    fatinspect_text_add(text, ".");
    explain_near_miss(answer, &set, text);
}

static void explain_driver(const fatinspect_answer *answer, struct text *text)
{
    const fatinspect_device *device = answer->device;
    if (has(answer, BLOCKER(DRIVER_PREDATES_GPU)))
        SENTENCE(text, "This GPU is too new for %s.", driver_of(answer).s);
    if (has(answer, BLOCKER(DRIVER_DROPPED_GPU)))
        SENTENCE(text, "This GPU is no longer supported by %s.", driver_of(answer).s);
    if (has(answer, BLOCKER(TOOLKIT_TOO_NEW)))
        SENTENCE(text, "It was %s with CUDA %s, which is too new for %s%s.",
                 fatinspect_is_precompiled_too_new(answer) ? "precompiled" : "built",
                 fatinspect_version_text(answer->toolkit).s,
                 answer->toolkit / 1000 == device->driver.cuda / 1000 && answer->toolkit >= 11000
                     ? "this early release of "
                     : "",
                 driver_of(answer).s);
    if (has(answer, BLOCKER(PTX_TOO_NEW)))
        SENTENCE(text, "The driver chooses PTX of version %s, but %s compiles only up to %s.",
                 fatinspect_version_text(answer->ptx_version).s, driver_of(answer).s,
                 fatinspect_version_text(fatinspect_ptx_of_cuda(judged_driver(device).cuda)).s);
    if (has(answer, BLOCKER(LINK_TOO_NEW)))
        SENTENCE(text,
                 "The driver has to link machine code from CUDA %s, but %s cannot link code from a "
                 "newer CUDA version.",
                 fatinspect_version_text(answer->toolkit).s, driver_of(answer).s);
    if (has(answer, BLOCKER(PARAMETERS_TOO_LARGE)))
        SENTENCE(text,
                 "The kernel has more than 4,096 bytes of parameters, which %s cannot pass to it.",
                 driver_of(answer).s);
    if (has(answer, BLOCKER(ZSTD_UNSUPPORTED)))
        SENTENCE(text, "Its code is compressed with zstd, which %s cannot read.",
                 driver_of(answer).s);
    if (has(answer, BLOCKER(ENTRY_TOO_NEW)) || answer->reason == FATINSPECT_REASON_ENTRY_TOO_NEW)
        SENTENCE(text, "It has concatenated or Tile IR entries, which %s ignores.",
                 driver_of(answer).s);
}

static void explain_link(const fatinspect_answer *answer, struct text *text)
{
    if (has(answer, BLOCKER(LINK_INCOMPLETE)))
        SENTENCE(text,
                 "The driver has to link the code again for %s, and that fails: no code for this "
                 "GPU defines %.200s.",
                 GPU_OF(answer),
                 answer->undefined_symbol ? answer->undefined_symbol : "a symbol that it needs");
    else if (answer->links_again && answer->cuda_error == CUDA_NOT_FOUND)
        SENTENCE(text, "That code was compiled separately (-rdc), so the driver leaves it out "
                       "without an error. The program then cannot find its kernels.");
}

static void explain_success(const fatinspect_answer *answer, struct text *text)
{
    const char *target = answer->image ? answer->image->target_name : "linked";
    if (answer->reason == FATINSPECT_REASON_RELINKED) {
        SENTENCE(text,
                 "%s separately compiled code (-rdc) was not linked for %s, so the driver links it "
                 "again at load time",
                 answer->whole ? "Its" : "This", GPU_OF(answer));
        if (answer->jit_size)
            fatinspect_text_add(text, ", and compiles %s of PTX%s",
                                fatinspect_size_text(answer->jit_size).s,
                                answer->whole ? " in all" : "");
        fatinspect_text_add(text, ".");
    } else if (answer->verdict == FATINSPECT_VERDICT_NATIVE && answer->whole)
        SENTENCE(text, "Each fatbin%s has machine code for %s.",
                 answer->whole->has_kernels ? " that contains kernels" : "", GPU_OF(answer));
    else if (answer->verdict == FATINSPECT_VERDICT_NATIVE)
        SENTENCE(text, "Its %s machine code runs on %s.", target, GPU_OF(answer));
    else if (answer->reason == FATINSPECT_REASON_JIT_FORCED)
        SENTENCE(text, "CUDA_FORCE_PTX_JIT makes the driver compile %s of PTX at load time.",
                 fatinspect_size_text(answer->jit_size).s);
    else
        SENTENCE(
            text,
            "Machine code for %s is missing, so the driver compiles %s of PTX (%s%s) at load time.",
            GPU_OF(answer), fatinspect_size_text(answer->jit_size).s,
            answer->whole && answer->whole->file->fatbins.count > 1 ? "such as " : "", target);
    if (answer->links_again && answer->reason != FATINSPECT_REASON_RELINKED)
        SENTENCE(text, "The driver also links the separately compiled code (-rdc) again.");
}

/* The blockers whose words need no figures. */
static const struct {
    reason_set blocker;
    const char *why;
} phrases[] = {
    {BLOCKER(NOT_DEVICE_LINKED),
     "It has separately compiled code (-rdc) that was never device-linked, so it cannot load: the "
     "symbol __cudaRegisterLinkedBinary_* is undefined."},
    {BLOCKER(LTO_ONLY), "For this GPU it has only LTO-IR, which the driver does not load."},
    {BLOCKER(JIT_DISABLED),
     "The driver chooses PTX, but CUDA_DISABLE_PTX_JIT forbids compiling it."},
    {BLOCKER(CUBINS_IGNORED), "CUDA_FORCE_PTX_JIT makes the driver ignore the machine code, and no "
                              "PTX is compatible with this GPU."},
    {BLOCKER(BLOCK_TOO_LARGE), "The kernel requires more threads in a block than this GPU allows, "
                               "given the registers that each thread uses."},
    {BLOCKER(CLUSTER_TOO_LARGE),
     "The kernel requires a cluster of more than 16 blocks, which this GPU does not support."},
    {BLOCKER(PTX_HAS_BOM), "The text starts with a byte order mark, which the driver refuses."},
    {BLOCKER(PTX_HAS_CR),
     "Its lines end in CR alone, so the driver reads everything after the first // as a comment."},
    {BLOCKER(PTX_IS_32_BIT), "The PTX has 32-bit addresses, which this GPU does not support."},
    {BLOCKER(IMAGE_DAMAGED),
     "The image that the driver chooses is damaged. The driver tries no other image."},
    {BLOCKER(HEADER_MISMATCH),
     "The image that the driver chooses is not for the GPU that its header names."},
    {BLOCKER(KERNEL_MISSING), "The kernel is in other images, but not in the one that the driver "
                              "chooses. The driver tries no other image."},
    {BLOCKER(UNRESOLVED_SYMBOL), "The kernel needs a symbol that its image does not define."},
    {BLOCKER(UNDECODED_ENTRY),
     "The driver might choose an image that fatinspect cannot judge, such as Tile IR."},
    {BLOCKER(RULE_UNSETTLED),
     "It is not known whether this GPU accepts code for closely related GPUs."},
    {BLOCKER(DRIVER_UNSETTLED), "It is not known whether this driver can read the code."},
    {BLOCKER(NEEDS_LINKING), "The code is not linked yet, so what runs depends on the link."},
    {BLOCKER(LINK_UNSETTLED), "It has separately compiled code (-rdc), and this file does not show "
                              "everything that the link for this GPU would include."},
    {BLOCKER(STARTUP_FAILS), "A fatbin with managed variables fails to load. That stops the CUDA "
                             "runtime at startup, so no other kernel runs either."},
    {BLOCKER(NO_KERNELS),
     "Its fatbins do not load on this GPU, but they have no kernels that could fail."},
    {BLOCKER(NOT_FOR_DRIVER), "Its PTX is for OptiX, which compiles it by different rules. The "
                              "CUDA driver never loads this PTX, so fatinspect does not judge it."},
    {BLOCKER(FILE_NOT_READ), "The file could not be read."},
};

static void give_evidence(const fatinspect_answer *answer, struct text *text)
{
    uint64_t all = 0;
    uint64_t told = 0;
    const fatinspect_answer *one;
    for (size_t i = 0; (one = spoken_for(answer, i)); i++)
        all |= UINT64_C(1) << one->evidence;
    for (size_t i = 0; (one = spoken_for(answer, i)); i++) {
        const char *words = fatinspect_evidence_text(one->evidence);
        if (!words || (told >> one->evidence & 1))
            continue;
        told |= UINT64_C(1) << one->evidence;
        if (all & (all - 1))
            SENTENCE(text, "On %s, %c%s", gpus_like(answer, one).s, lower(*words), words + 1);
        else
            SENTENCE(text, "%s", words);
    }
}

/* Where nothing runs, or the verdict is open, that is all there is to say. */
static void explain_intent(const fatinspect_answer *answer, struct text *text)
{
    bool is_plain = answer->verdict == FATINSPECT_VERDICT_UNKNOWN ||
                    (answer->whole && answer->verdict == FATINSPECT_VERDICT_NONE &&
                     answer->intent == FATINSPECT_INTENT_FAULT);
    if (answer->whole && answer->verdict == FATINSPECT_VERDICT_PARTIAL && is_intended(answer))
        SENTENCE(text, "All these gaps look intended."); /* each gap gives its own evidence */
    else if (answer->intent && !is_plain)
        give_evidence(answer, text);
}

static char *explain(const fatinspect_answer *answer, const fatinspect_gap *gap, char *buffer,
                     size_t size)
{
    struct text text = text_in(buffer, size);
    if (has(answer, BLOCKER(WRONG_HOST)))
        SENTENCE(&text, "Its host code is for %s, but %s has an Arm processor.",
                 answer->fatbin->file->machine, answer->device->name);
    if (runs(answer->verdict))
        explain_success(answer, &text);
    if (has(answer, BLOCKER(NO_IMAGE)))
        explain_no_image(answer, gap, &text);
    if (slimmed_for_others(answer))
        SENTENCE(&text, "It was slimmed for %s.", slimmed_for_others(answer));
    explain_link(answer, &text);
    explain_driver(answer, &text);
    if (was_left_out_by_nvlink(answer))
        SENTENCE(&text,
                 "The device link for %s left out %s, which was not compiled for that target. The "
                 "driver still uses the linked image.",
                 GPU_OF(answer), answer->whole ? "some of its code" : "this code");
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (has_phrase(answer, phrases[i].blocker))
            SENTENCE(&text, "%s", phrases[i].why);
    if (has(answer, BLOCKER(NO_GPU_CODE)))
        SENTENCE(
            &text, "The file holds %s.",
            fatinspect_no_code_words(answer->whole ? answer->whole->file->layout.other_code : NULL)
                .s);
    if (has(answer, BLOCKER(NOT_FOR_DRIVER)))
        return buffer;
    if (answer->whole && answer->fatbin && !answer->whole->has_kernels)
        SENTENCE(&text, "The file holds no kernels.");
    if (answer->fatbin && answer->fatbin->role == FATINSPECT_ROLE_EMBEDDED)
        SENTENCE(&text, "This code is embedded in data, and the host code decides what to load.");
    if (answer->fatbin && counted_role(answer) == FATINSPECT_ROLE_RELOCATABLE &&
        !has(answer, HOST_BLOCKERS))
        SENTENCE(&text, "This answer is for the code once it is linked.");
    explain_intent(answer, &text);
    return buffer;
}

char *fatinspect_answer_why(const fatinspect_answer *answer, char *buffer, size_t size)
{
    bool has_one_gap = answer->whole && answer->whole->gaps.count == 1;
    return explain(answer, has_one_gap ? answer->whole->gaps.items : NULL, buffer, size);
}

char *fatinspect_gap_why(const fatinspect_gap *gap, char *buffer, size_t size)
{
    return gap->answer ? explain(gap->answer, gap, buffer, size) : text_in(buffer, size).data;
}
