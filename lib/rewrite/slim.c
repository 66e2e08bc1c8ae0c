/* fatinspect_slim(): makes each binary smaller, and writes the note that explains its result. */
#include "core/base/options.h"
#include "core/index/open.h"
#include "core/verdict/choice.h"
#include "rewrite/binary.h"
#include "rewrite/proof.h"
#include "rewrite/run.h"

/*
 * Our own verdict on a device link may rest on images that no GPU loads, as when they show that
 * nvlink left a source out. The slimmed file must not look better than it is, so those stay.
 */
static bool check_device_links(const struct making *making, struct selection *selection,
                               fatinspect_error **error)
{
    const fatinspect_file *file = making->file;
    struct new_binary trial = {{&making->shop->arena}};
    fatinspect_file *slimmed = NULL;
    bool are_same = true;
    bool ok = fatinspect_make_binary(making, &trial, error) &&
              (slimmed = fatinspect_file_new(file->path, &file->options, error));
    if (ok) {
        struct source source = fatinspect_patchwork_source(&trial.bytes);
        fatinspect_file_read(slimmed, &source);
        ok = fatinspect_compare_verdicts(making->shop->job, file, slimmed, selection, &are_same,
                                         error);
    }
    if (ok && !are_same)
        fatinspect_keep_device_links(file, selection);
    fatinspect_file_close(slimmed);
    fatinspect_patchwork_release(&trial.bytes);
    return ok;
}

/* It may have `selection` keep more. */
static bool slim_binary(struct workshop *shop, const fatinspect_file *file,
                        struct selection *selection, bool is_estimate, struct new_binary *result,
                        fatinspect_error **error)
{
    struct making making = {shop, file, selection};
    making.packed = fatinspect_arena_alloc(&shop->arena, file->list.images.count + 1,
                                           sizeof *making.packed, error);
    if (!making.packed ||
        (selection->mark.rows && may_have_device_links(file) && !is_object(file) &&
         !check_device_links(&making, selection, error)) ||
        (selection->mark.rows && file->machine && !is_closed(shop->job, file) &&
         !fatinspect_list_removed(shop->job, file, selection, &shop->arena, error)) ||
        ((shop->job->flags & FATINSPECT_SLIM_COMPRESS) &&
         !fatinspect_compress_images(shop, file, selection->keeps, is_estimate, making.packed,
                                     error)))
        return false;
    for (size_t i = 0; i < file->list.images.count; i++)
        result->is_compressed |= making.packed[i].size != 0;
    return (!selection->mark.rows && !result->is_compressed) ||
           fatinspect_make_binary(&making, result, error);
}

static uint64_t embedded_size(const fatinspect_file *file)
{
    uint64_t size = 0;
    FOR_EACH (fatbin, file->fatbins)
        size += fatbin->role == FATINSPECT_ROLE_EMBEDDED ? fatbin->size : 0;
    return size;
}

/* Tells why the file is no smaller than it is. Of one that has shrunk, only what is large. */
static void explain_size(const struct item *item, const struct new_binary *made, struct text *text)
{
    uint64_t least = is_changed(item->result) ? item->result->new_size / 20 : 0;
    if (made->held_back > MAX(least, 1024U))
        fatinspect_text_join(
            text, "; ", "%s cannot be removed, because host code may use the address of a fatbin",
            fatinspect_size_text(made->held_back).s);
    else if (made->bytes.size && !is_changed(item->result))
        fatinspect_text_join(text, "; ", "too little can be removed to make the file smaller");
    if (embedded_size(item->file) > least)
        fatinspect_text_join(
            text, "; ",
            "%s of embedded code is kept, because the host code chooses which part to load",
            fatinspect_size_text(embedded_size(item->file)).s);
}

static bool note_result(const struct rewrite_job *job, struct item *item,
                        const struct new_binary *made, bool is_estimate, fatinspect_error **error)
{
    fatinspect_slimmed *result = item->result;
    char note[FATINSPECT_TEXT_SIZE];
    struct text text = text_in(note, sizeof note);
    bool is_shorter = made->bytes.size && made->bytes.size < result->old_size;
    if (is_shorter && is_closed(job, item->file)) {
        result->outcome = FATINSPECT_SLIM_OUTCOME_CLOSED;
        result->closed_saving = result->old_size - made->bytes.size;
        result->note = CLOSED_NOTE;
        return true;
    }
    if (is_shorter) {
        result->outcome = FATINSPECT_SLIM_OUTCOME_SLIMMED;
        result->new_size = made->bytes.size;
        result->is_estimate = is_estimate && made->is_compressed;
        result->needed_driver = made->is_compressed ? ZSTD_DRIVER : 0;
    }
    explain_size(item, made, &text);
    if (item->selection.keeps_witnesses)
        fatinspect_text_join(&text, "; ",
                             "some images for other GPUs are kept, because only they show that "
                             "kernels are stubs or are missing");
    if (item->selection.keeps_links)
        fatinspect_text_join(&text, "; ",
                             "its separately compiled code (-rdc) is kept, because its verdict "
                             "depends on images for other GPUs");
    if (item->selection.faulty_gpus && !text.length && !is_shorter)
        fatinspect_text_add(&text, "nothing can be removed");
    if (item->selection.faulty_gpus)
        fatinspect_text_join(&text, "; ", "as before, it lacks code that runs on %s",
                             item->selection.faulty_gpus);
    return !text.length || (result->note = fatinspect_arena_copy(&result->all->arena, note, error));
}

static bool make(struct workshop *shop, struct item *item, struct patchwork *bytes,
                 fatinspect_error **error)
{
    bool is_estimate =
        (shop->job->flags & FATINSPECT_SLIM_DRY_RUN) || is_closed(shop->job, item->file);
    struct new_binary made = {*bytes};
    bool ok = slim_binary(shop, item->file, &item->selection, is_estimate, &made, error) &&
              note_result(shop->job, item, &made, is_estimate, error);
    *bytes = made.bytes;
    return ok;
}

static bool keeps_verdicts(const struct rewrite_job *job, const fatinspect_file *old,
                           const fatinspect_file *now, const struct selection *selection,
                           fatinspect_error **error)
{
    bool are_same;
    return fatinspect_compare_verdicts(job, old, now, selection, &are_same, error) &&
           (are_same || DISPROVED(error, "the verdict for a GPU has changed"));
}

static bool check_request(const fatinspect_slimming *request, fatinspect_error **error)
{
    bool compresses = request->flags & FATINSPECT_SLIM_COMPRESS;
    for (size_t i = 0; i < request->device_count; i++) {
        unsigned driver = judged_driver(request->devices[i]).cuda;
        if (compresses && driver && driver < ZSTD_DRIVER)
            return FAIL(
                error, FATINSPECT_INVALID_ARGUMENT, "compressed code needs %s, but %s has %s",
                fatinspect_driver_text(ZSTD_DRIVER).s,
                fatinspect_device_text(request->devices[i]).s, fatinspect_driver_text(driver).s);
    }
    return request->device_count || compresses ||
           FAIL(error, FATINSPECT_INVALID_ARGUMENT, "slimming needs GPUs, compression, or both");
}

fatinspect_slimmed *fatinspect_slim(const fatinspect_slimming *slimming, fatinspect_error **error)
{
    static const struct method method = {"slim", "slimming", fatinspect_select_images, make,
                                         keeps_verdicts};
    fatinspect_slimming request;
    struct run run = {{&method}};
    bool ok =
        given(slimming, error) &&
        fatinspect_sized_copy(&request, sizeof request, slimming, "fatinspect_slimming", error) &&
        fatinspect_run_check(&run, &request, FATINSPECT_SLIM_COMPRESS | FATINSPECT_SLIM_KEEP_PTX,
                             error) &&
        check_request(&request, error) && fatinspect_run_start(&run, &request, error) &&
        fatinspect_run_write(&run, error);
    return fatinspect_run_end(&run, ok);
}
