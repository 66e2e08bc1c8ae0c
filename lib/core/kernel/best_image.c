/*
 * fatinspect_choose_image(): ranks images as the driver does, but only the images that would run.
 */
#include "core/verdict/answer.h"

/* The driver reads only the first fatbin of what it is given, so later kernels must not count. */
static fatinspect_file *open_first_fatbin(const void *image, size_t size, const char *name,
                                          fatinspect_error **error)
{
    fatinspect_file *file = fatinspect_file_open_memory(image, size, name, NULL, error);
    if (!file || file->machine || file->fatbins.count < 2)
        return file;
    size = (size_t)(file->fatbins.items->offset + file->fatbins.items->size);
    fatinspect_file_close(file);
    return fatinspect_file_open_memory(image, size, name, NULL, error);
}

/* Sets `*has_kernel` if the image has a kernel of that name, for any GPU. */
static fatinspect_answer *judge(const fatinspect_file *file, const char *kernel,
                                const fatinspect_device *device, bool *has_kernel,
                                fatinspect_error **error)
{
    if (file->machine || !file->fatbins.count) {
        (void)FAIL(error, FATINSPECT_UNSUPPORTED, "%s is not a cubin, PTX text or fatbin",
                   file->path);
        return NULL;
    }
    fatinspect_answer *answer =
        fatinspect_fatbin_answer(file->fatbins.items, device, FATINSPECT_DEEP, error);
    fatinspect_error *cause = NULL;
    fatinspect_answer *own = NULL;
    bool ok = answer != NULL;
    if (ok && kernel && !(own = fatinspect_file_kernel_answer(file, kernel, device, 0, &cause)))
        ok = fatinspect_error_code(cause) == FATINSPECT_INVALID_ARGUMENT || !runs(answer->verdict);
    *has_kernel |= own || (ok && answer->damage);
    if (ok && kernel && runs(answer->verdict))
        fatinspect_answer_block(answer, own ? own->blockers : BLOCKER(KERNEL_MISSING));
    fatinspect_answer_free(own);
    fatinspect_answer_free(ok ? NULL : answer);
    fatinspect_error_pass(ok ? NULL : error, cause);
    return ok ? answer : NULL;
}

/* Where nothing runs, an image that only needs a newer driver explains most. */
static int rank_of(const fatinspect_answer *answer)
{
    bool is_ignored = answer->verdict == FATINSPECT_VERDICT_NATIVE &&
                      (answer->device->jit & FATINSPECT_JIT_FORCED);
    if (runs(answer->verdict))
        return is_ignored ? 3 : 4;
    return answer->driver_helps ? 2 : answer->image != NULL;
}

static bool is_better(const fatinspect_answer *later, const fatinspect_answer *best)
{
    if (rank_of(later) != rank_of(best))
        return rank_of(later) > rank_of(best);
    return later->image && best->image &&
           fatinspect_target_beats(later->image->target, best->image->target, best->device->arch);
}

int fatinspect_choose_image(const void *const *images, const size_t *sizes, int count,
                            const char *kernel, const fatinspect_device *device,
                            fatinspect_answer **answer, fatinspect_error **error)
{
    fatinspect_answer *best = NULL;
    fatinspect_error *unread = NULL; /* matters only if no other image runs */
    int index = -1;
    bool has_kernel = !kernel;
    bool ok =
        given(images && sizes && device, error) &&
        (count > 0 || FAIL(error, FATINSPECT_INVALID_ARGUMENT, "there is no image to choose"));
    for (int i = 0; ok && i < count; i++) {
        fatinspect_error *cause = NULL;
        fatinspect_file *file =
            open_first_fatbin(images[i], sizes[i], fatinspect_words("image %d", i).s, &cause);
        fatinspect_answer *next = fatinspect_answer_with_file(
            file ? judge(file, kernel, device, &has_kernel, &cause) : NULL, file);
        ok = next || is_content_error(cause);
        fatinspect_error_pass(ok ? &unread : error, cause);
        bool wins = next && (!best || is_better(next, best));
        fatinspect_answer_free(wins ? best : next);
        best = wins ? next : best;
        index = wins ? i : index;
    }
    bool does_run = ok && best && runs(best->verdict);
    ok = ok && (does_run || !unread);
    fatinspect_error_pass(ok ? NULL : error, unread);
    if (ok && !has_kernel && best && (best->blockers & BLOCKER(KERNEL_MISSING)))
        ok = FAIL(error, FATINSPECT_INVALID_ARGUMENT,
                  "no image has a kernel named \"%.200s\"; give a C++ name in its mangled form",
                  kernel);
    if (answer)
        *answer = ok ? best : NULL;
    fatinspect_answer_free(answer && ok ? NULL : best);
    return does_run ? index : -1;
}
