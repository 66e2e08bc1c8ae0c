#include "core/index/decode.h"

#include "core/image/cubin.h"
#include "core/image/ptx.h"

#include <inttypes.h>
#include <stdlib.h>

bool fatinspect_image_failed(const fatinspect_image *image, fatinspect_error *cause,
                             fatinspect_error **error)
{
    return PASS_ON(
        error, fatinspect_error_wrap(cause, image->offset, "%s: the %s image at offset %" PRIu64,
                                     image->fatbin->file->path, image->target_name, image->offset));
}

bool fatinspect_image_mislabelled(const fatinspect_image *image, const struct code *code,
                                  fatinspect_error **error)
{
    fatinspect_error *cause = NULL;
    fatinspect_error_set(&cause, FATINSPECT_DAMAGED, NO_OFFSET, "it really holds %s code",
                         fatinspect_target_text(code->target).s);
    return fatinspect_image_failed(image, cause, error);
}

bool fatinspect_image_parse(const fatinspect_image *image, struct decoder *decoder,
                            struct code *code, fatinspect_error **error)
{
    const fatinspect_file *file = image->fatbin->file;
    fatinspect_error *cause = NULL;
    struct bytes bytes;
    *code = (struct code){0};
    if (fatinspect_decode(decoder, &file->source, image, &bytes, &cause) &&
        (image->target.kind == FATINSPECT_KIND_PTX
             ? fatinspect_ptx_parse((const char *)bytes.data, &file->options, code, &cause)
             : fatinspect_cubin_parse(bytes, &file->options, code, &cause)))
        return true;
    fatinspect_code_release(code);
    return fatinspect_image_failed(image, cause, error);
}

bool fatinspect_image_try_parse(const fatinspect_image *image, struct decoder *decoder,
                                struct code *code, bool *sound, fatinspect_error **error)
{
    fatinspect_error *cause = NULL;
    *sound = fatinspect_image_parse(image, decoder, code, &cause);
    if (cause && !is_content_error(cause))
        return PASS_ON(error, cause);
    fatinspect_error_free(cause);
    return true;
}

bool fatinspect_file_may_keep(const fatinspect_file *file, uint64_t bytes, fatinspect_error **error)
{
    enum {
        ALWAYS_ALLOWED = 16 * 1024 * 1024
    };
    uint64_t limit = file->options.max_image_size;
    if (bytes <= MAX(limit, (uint64_t)ALWAYS_ALLOWED))
        return true;
    fatinspect_error *cause = NULL;
    (void)OVER_LIMIT(&cause, "the memory for its kernels", "max-image-size", limit);
    return PASS_ON(error, fatinspect_error_wrap(cause, NO_OFFSET, "%s", file->path));
}

const fatinspect_image *fatinspect_next_cheapest(const fatinspect_fatbin *fatbin,
                                                 const fatinspect_image *previous)
{
    const fatinspect_image *best = NULL;
    for (size_t i = 0; i < fatbin->image_count; i++) {
        const fatinspect_image *image = &fatbin->images[i];
        if (fatinspect_image_is_readable(image) && (!previous || is_cheaper(previous, image)) &&
            (!best || is_cheaper(image, best)))
            best = image;
    }
    return best;
}
