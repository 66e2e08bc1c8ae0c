/* The public functions that return decoded images to the caller. */
#include "core/base/pool.h"
#include "core/image/cubin_resources.h"
#include "core/index/decode.h"

#include <stdlib.h>

struct payload_job {
    const fatinspect_image *const *images;
    fatinspect_payload_fn receive;
    void *data;
    struct progress progress;
};

/* A payload as the caller sees it, in a buffer of its own. */
struct decoded {
    uint8_t *data;
    size_t size;
};

static bool decode(const fatinspect_image *image, struct decoder *decoder, struct decoded *decoded,
                   fatinspect_error **error)
{
    fatinspect_error *cause = NULL;
    struct bytes view;
    if (!fatinspect_decode(decoder, &image->fatbin->file->source, image, &view, &cause))
        return fatinspect_image_failed(image, cause, error);
    decoded->size = image->target.kind == FATINSPECT_KIND_PTX ? string_at(view, 0).size : view.size;
    if (!image->concat_offset) {
        decoded->data = decoder->expanded.data;
        decoder->expanded = (struct buffer){0};
        return true;
    }
    decoded->data = allocated(malloc(decoded->size + 1), error);
    if (decoded->data)
        memcpy(decoded->data, view.data, decoded->size + 1);
    return decoded->data != NULL;
}

void *fatinspect_image_read(const fatinspect_image *image, size_t *size, fatinspect_error **error)
{
    struct decoder decoder = {0};
    struct decoded decoded = {0};
    if (given(image && size, error) && decode(image, &decoder, &decoded, error))
        *size = decoded.size;
    fatinspect_decoder_release(&decoder);
    return decoded.data;
}

bool fatinspect_image_walk_resources(const fatinspect_image *image, fatinspect_resources_fn receive,
                                     void *data, fatinspect_error **error)
{
    if (!given(image && receive, error))
        return false;
    if (image->target.kind != FATINSPECT_KIND_CUBIN)
        return FAIL(error, FATINSPECT_INVALID_ARGUMENT, "only a cubin lists its resources");
    fatinspect_error *cause = NULL;
    struct decoder decoder = {0};
    struct bytes view;
    bool ok = fatinspect_decode(&decoder, &image->fatbin->file->source, image, &view, &cause) &&
              fatinspect_cubin_walk_resources(view, receive, data, &cause);
    fatinspect_decoder_release(&decoder);
    return ok || fatinspect_image_failed(image, cause, error);
}

static void discard(void *result)
{
    free(((struct decoded *)result)->data);
    free(result);
}

static void *read_one(void *context, void *decoder, size_t index, fatinspect_error **error)
{
    const struct payload_job *reader = context;
    struct decoded *decoded = allocated(calloc(1, sizeof *decoded), error);
    if (decoded && decode(reader->images[index], decoder, decoded, error))
        return decoded;
    free(decoded);
    return NULL;
}

static uint64_t weigh_one(void *context, size_t index)
{
    return bytes_to_decode(((const struct payload_job *)context)->images[index]);
}

static bool hand_over(void *context, size_t index, void *result, fatinspect_error **error)
{
    struct payload_job *reader = context;
    const struct decoded *decoded = result;
    bool go_on = reader->receive(reader->images[index], decoded->data, decoded->size, reader->data);
    discard(result);
    fatinspect_progress_add(&reader->progress, 1);
    return go_on || FAIL(error, FATINSPECT_STOPPED, "stopped by the caller");
}

bool fatinspect_images_read(const fatinspect_image *const *images, size_t count,
                            fatinspect_payload_fn receive, void *data, fatinspect_error **error)
{
    if (!given((images || !count) && receive, error))
        return false;
    if (!count)
        return true;
    for (size_t i = 0; i < count; i++)
        if (!images[i] || images[i]->fatbin->file != images[0]->fatbin->file)
            return FAIL(error, FATINSPECT_INVALID_ARGUMENT, "the images must be of one file");

    const fatinspect_options *options = &images[0]->fatbin->file->options;
    struct payload_job reader = {images, receive, data, PROGRESS(options, "decoding", count)};
    struct pool_job job = {
        .count = count,
        .context = &reader,
        .work = read_one,
        .deliver = hand_over,
        .discard = discard,
        .scratch_size = sizeof(struct decoder),
        .release_scratch = fatinspect_decoder_release,
        .backlog = 2,
        .weigh = weigh_one,
        .results_are_heavy = true,
        .progress = &reader.progress,
    };
    return fatinspect_pool_run(&job, error);
}
