#include "core/verdict/answer.h"

#include "core/base/options.h"
#include "core/verdict/toolkits.h"

#include <stdlib.h>

struct owned_answer {
    fatinspect_answer answer;
    fatinspect_device device;
    fatinspect_file *file; /* if the answer owns that too */
};

fatinspect_answer *fatinspect_answer_own(fatinspect_answer answer, fatinspect_error **error)
{
    struct owned_answer *owned = allocated(malloc(sizeof *owned), error);
    if (!owned) {
        fatinspect_error_free(answer.damage);
        return NULL;
    }
    *owned = (struct owned_answer){answer, *answer.device};
    owned->answer.device = &owned->device;
    return &owned->answer;
}

void fatinspect_answer_free(fatinspect_answer *answer)
{
    if (!answer)
        return;
    struct file_answer *whole = answer->whole;
    if (whole) {
        for (size_t i = 0; whole->fatbins && i < whole->file->fatbins.count; i++)
            fatinspect_error_free(whole->fatbins[i].damage);
        free(whole->fatbins);
        fatinspect_plan_free(whole->plan);
        free(whole->gaps.items);
        fatinspect_arena_release(&whole->arena);
        free(whole);
    } else {
        fatinspect_error_free(answer->damage);
    }
    fatinspect_file_close(((struct owned_answer *)answer)->file);
    free(answer);
}

fatinspect_answer *fatinspect_answer_with_file(fatinspect_answer *answer, fatinspect_file *file)
{
    if (answer)
        ((struct owned_answer *)answer)->file = file;
    else
        fatinspect_file_close(file);
    return answer;
}

bool fatinspect_answer_correct(fatinspect_answer *answer, struct question question,
                               struct inspection inspection, fatinspect_error **error)
{
    const fatinspect_image *image = answer->image;
    *answer = fatinspect_choose_inspected(question, image, inspection);
    if (inspection.failure) {
        answer->damage = fatinspect_error_copy(inspection.failure);
    } else if (answer->blockers & BLOCKER(HEADER_MISMATCH)) {
        fatinspect_image_mislabelled(image, inspection.code, &answer->damage);
    }
    return !answer->damage || is_content_error(answer->damage) || allocated(NULL, error);
}

bool fatinspect_answer_inspect(fatinspect_answer *answer, struct question question,
                               struct decoder *decoder, fatinspect_error **error)
{
    if (!answer->image || !fatinspect_image_is_readable(answer->image))
        return true;
    fatinspect_error *failure = NULL;
    struct code code;
    if (!fatinspect_image_parse(answer->image, decoder, &code, &failure) &&
        !is_content_error(failure))
        return PASS_ON(error, failure);
    struct inspection inspection = {&code, failure, decoder->zstd_failed};
    bool ok = fatinspect_answer_correct(answer, question, inspection, error);
    fatinspect_error_free(failure);
    fatinspect_code_release(&code);
    return ok;
}

static fatinspect_answer *answer_question(struct question question, unsigned flags,
                                          fatinspect_error **error)
{
    if (!given(question.fatbin && question.device, error) ||
        !fatinspect_flags_check(flags, FATINSPECT_DEEP, error))
        return NULL;
    const fatinspect_file *file = question.fatbin->file;
    struct load_plan *plan = NULL;
    if (!question.only && !(plan = fatinspect_plan_new(file, question.device, NULL, flags, error)))
        return NULL;
    struct decoder decoder = {0};
    fatinspect_answer answer;
    bool ok = fatinspect_read_and_choose(question, flags, &decoder, &answer, error);
    ok = ok && (!(flags & FATINSPECT_DEEP) ||
                fatinspect_answer_inspect(&answer, question, &decoder, error));
    fatinspect_decoder_release(&decoder);
    if (plan)
        answer = fatinspect_plan_apply(plan, answer);
    fatinspect_plan_free(plan);
    return ok ? fatinspect_answer_own(answer, error) : NULL;
}

fatinspect_answer *fatinspect_fatbin_answer(const fatinspect_fatbin *fatbin,
                                            const fatinspect_device *device, unsigned flags,
                                            fatinspect_error **error)
{
    return answer_question((struct question){.fatbin = fatbin, .device = device}, flags, error);
}

fatinspect_answer *fatinspect_image_answer(const fatinspect_image *image,
                                           const fatinspect_device *device, unsigned flags,
                                           fatinspect_error **error)
{
    struct question question = {image ? image->fatbin : NULL, device, .only = image};
    return answer_question(question, flags, error);
}

const char *fatinspect_verdict_name(fatinspect_verdict verdict)
{
    static const char *const names[] = {"unknown", "none", "partial", "jit", "native"};
    return NAME_IN(names, verdict);
}

const char *fatinspect_reason_name(fatinspect_reason reason)
{
    static const char *const names[] = {
        [FATINSPECT_REASON_CUBIN_FITS] = "cubin-fits",
        [FATINSPECT_REASON_PTX_FITS] = "ptx-fits",
        [FATINSPECT_REASON_JIT_FORCED] = "jit-forced",
        [FATINSPECT_REASON_NO_IMAGE] = "no-image",
        [FATINSPECT_REASON_LTO_ONLY] = "lto-only",
        [FATINSPECT_REASON_PTX_TOO_NEW] = "ptx-too-new",
        [FATINSPECT_REASON_TOOLKIT_TOO_NEW] = "toolkit-too-new",
        [FATINSPECT_REASON_ZSTD_UNSUPPORTED] = "zstd-unsupported",
        [FATINSPECT_REASON_ENTRY_TOO_NEW] = "entry-too-new",
        [FATINSPECT_REASON_DRIVER_PREDATES_GPU] = "driver-predates-gpu",
        [FATINSPECT_REASON_DRIVER_DROPPED_GPU] = "driver-dropped-gpu",
        [FATINSPECT_REASON_JIT_DISABLED] = "jit-disabled",
        [FATINSPECT_REASON_CUBINS_IGNORED] = "cubins-ignored",
        [FATINSPECT_REASON_PTX_HAS_BOM] = "ptx-has-bom",
        [FATINSPECT_REASON_IMAGE_DAMAGED] = "image-damaged",
        [FATINSPECT_REASON_HEADER_MISMATCH] = "header-mismatch",
        [FATINSPECT_REASON_KERNEL_MISSING] = "kernel-missing",
        [FATINSPECT_REASON_UNRESOLVED_SYMBOL] = "unresolved-symbol",
        [FATINSPECT_REASON_UNDECODED_ENTRY] = "undecoded-entry",
        [FATINSPECT_REASON_RULE_UNSETTLED] = "rule-unsettled",
        [FATINSPECT_REASON_DRIVER_UNSETTLED] = "driver-unsettled",
        [FATINSPECT_REASON_NEEDS_LINKING] = "needs-linking",
        [FATINSPECT_REASON_NO_GPU_CODE] = "no-gpu-code",
        [FATINSPECT_REASON_FILE_NOT_READ] = "file-not-read",
        [FATINSPECT_REASON_NO_KERNELS] = "no-kernels",
        [FATINSPECT_REASON_RELINKED] = "relinked",
        [FATINSPECT_REASON_LINK_INCOMPLETE] = "link-incomplete",
        [FATINSPECT_REASON_LINK_TOO_NEW] = "link-too-new",
        [FATINSPECT_REASON_LINK_UNSETTLED] = "link-unsettled",
        [FATINSPECT_REASON_STARTUP_FAILS] = "startup-fails",
        [FATINSPECT_REASON_PARAMETERS_TOO_LARGE] = "parameters-too-large",
        [FATINSPECT_REASON_BLOCK_TOO_LARGE] = "block-too-large",
        [FATINSPECT_REASON_CLUSTER_TOO_LARGE] = "cluster-too-large",
        [FATINSPECT_REASON_WRONG_HOST] = "wrong-host",
        [FATINSPECT_REASON_NOT_DEVICE_LINKED] = "not-device-linked",
        [FATINSPECT_REASON_PTX_HAS_CR] = "ptx-has-cr",
        [FATINSPECT_REASON_NOT_FOR_DRIVER] = "not-for-driver",
        [FATINSPECT_REASON_PTX_IS_32_BIT] = "ptx-is-32-bit",
    };
    _Static_assert(COUNT_OF(names) <= MOST_REASONS, "each reason needs a bit in a reason_set");
    return (size_t)reason < COUNT_OF(names) ? names[reason] : NULL;
}

const fatinspect_answer *fatinspect_answer_fatbin(const fatinspect_answer *answer, size_t index)
{
    const struct file_answer *whole = answer->whole;
    return whole && index < whole->file->fatbins.count ? &whole->fatbins[index] : NULL;
}

fatinspect_verdict fatinspect_answer_verdict(const fatinspect_answer *answer)
{
    return answer->verdict;
}

bool fatinspect_answer_runs(const fatinspect_answer *answer)
{
    return runs(answer->verdict);
}

fatinspect_reason fatinspect_answer_reason(const fatinspect_answer *answer)
{
    return answer->reason;
}

bool fatinspect_answer_has_blocker(const fatinspect_answer *answer, fatinspect_reason reason)
{
    return (unsigned)reason < MOST_REASONS && (answer->blockers & REASON_BIT(reason));
}

int fatinspect_answer_cuda_error(const fatinspect_answer *answer)
{
    return answer->cuda_error;
}

const fatinspect_image *fatinspect_answer_image(const fatinspect_answer *answer)
{
    return answer->whole ? NULL : answer->image;
}

unsigned fatinspect_answer_oldest_driver(const fatinspect_answer *answer)
{
    return answer->oldest_driver;
}

bool fatinspect_answer_is_exact(const fatinspect_answer *answer)
{
    return !answer->unread_cubin || !answer->oldest_driver;
}

bool fatinspect_answer_driver_helps(const fatinspect_answer *answer)
{
    return answer->driver_helps;
}

bool fatinspect_answer_is_specialised(const fatinspect_answer *answer)
{
    return is_intended(answer);
}

fatinspect_intent fatinspect_answer_intent(const fatinspect_answer *answer)
{
    return answer->intent;
}

fatinspect_evidence fatinspect_answer_evidence(const fatinspect_answer *answer)
{
    return answer->evidence;
}

uint64_t fatinspect_answer_jit_size(const fatinspect_answer *answer)
{
    return answer->jit_size;
}

const fatinspect_error *fatinspect_answer_damage(const fatinspect_answer *answer)
{
    return answer->damage;
}

bool fatinspect_answer_links_again(const fatinspect_answer *answer)
{
    return answer->links_again;
}

bool fatinspect_answer_counts_fatbin(const fatinspect_answer *answer, size_t index)
{
    const struct file_answer *whole = answer->whole;
    return whole && index < whole->file->fatbins.count &&
           decides(whole, &whole->file->fatbins.items[index]);
}

bool fatinspect_answer_counts_role(const fatinspect_answer *answer, fatinspect_role role)
{
    const struct file_answer *whole = answer->whole;
    if (whole && role == FATINSPECT_ROLE_RELOCATABLE && whole->counts_link_inputs)
        return true;
    if (whole && role == FATINSPECT_ROLE_EMBEDDED)
        return whole->counts_embedded;
    return whole && (unsigned)role < 32 && (whole->roles >> role & 1);
}

bool fatinspect_answer_has_kernels(const fatinspect_answer *answer)
{
    return answer->whole && answer->whole->has_kernels;
}
