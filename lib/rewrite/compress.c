/* Compresses the images of a fatbin with zstd. */
#include "core/index/decode.h"
#include "core/target/release.h"
#include "rewrite/binary.h"

#include <stdlib.h>
#include <zstd.h>

enum {
    LEVEL = 9, /* higher ones take several times as long, for a few per cent */
    SAMPLE_SIZE = 32
};

struct compressing {
    struct workshop *shop;
    ARRAY(const fatinspect_image *) images;
    struct extent *packed;
    bool is_estimate;
    double sum_of_ratios; /* of a sample */
    struct progress progress;
};

struct tools {
    struct decoder decoder;
    ZSTD_CCtx *zstd;
};

struct frame {
    size_t size;
    uint8_t data[];
};

/* Code for a GPU whose last driver lacks zstd would no longer load anywhere. */
static bool is_compressible(const fatinspect_image *image)
{
    const struct arch_facts *facts = fatinspect_arch_facts(image->target.arch);
    return fatinspect_image_is_readable(image) && !image->concat_offset && !image->fatbin->bare &&
           image->fatbin->role != FATINSPECT_ROLE_EMBEDDED &&
           image->payload.compression != FATINSPECT_COMPRESSION_ZSTD &&
           image->payload.size <= INT32_MAX &&
           (!facts || !facts->last_driver || facts->last_driver >= ZSTD_DRIVER);
}

static void *compress_one(void *context, void *scratch, size_t index, fatinspect_error **error)
{
    const fatinspect_image *image = ((struct compressing *)context)->images.items[index];
    struct tools *tools = scratch;
    struct bytes plain;
    fatinspect_error *cause = NULL;
    if (!fatinspect_decode(&tools->decoder, &image->fatbin->file->source, image, &plain, &cause)) {
        fatinspect_image_failed(image, cause, error);
        return NULL;
    }
    size_t room = ZSTD_compressBound(plain.size);
    tools->zstd = tools->zstd ? tools->zstd : ZSTD_createCCtx();
    struct frame *frame = tools->zstd ? malloc(sizeof *frame + room) : NULL;
    if (frame)
        frame->size =
            ZSTD_compressCCtx(tools->zstd, frame->data, room, plain.data, plain.size, LEVEL);
    if (frame && !ZSTD_isError(frame->size))
        return frame;
    free(frame);
    return allocated(NULL, error);
}

static void release_tools(void *scratch)
{
    struct tools *tools = scratch;
    fatinspect_decoder_release(&tools->decoder);
    ZSTD_freeCCtx(tools->zstd);
}

static uint64_t weigh_one(void *context, size_t index)
{
    return bytes_to_decode(((struct compressing *)context)->images.items[index]);
}

static bool take_frame(void *context, size_t index, void *result, fatinspect_error **error)
{
    struct compressing *job = context;
    const fatinspect_image *image = job->images.items[index];
    struct frame *frame = result;
    bool gains = round_up(frame->size, 8) < image->stored_size;
    bool ok = true;
    job->sum_of_ratios += gains ? (double)frame->size / (double)image->stored_size : 1;
    if (gains && !job->is_estimate) {
        job->packed[image_number(image)] = (struct extent){job->shop->spool.size, frame->size};
        ok = workshop_keep(job->shop, frame->data, frame->size, error);
    }
    free(frame);
    fatinspect_progress_add(&job->progress, 1);
    return ok;
}

static bool run(struct compressing *job, fatinspect_error **error)
{
    job->progress = PROGRESS(&job->shop->job->options, "compressing", job->images.count);
    struct pool_job pool = {
        .count = job->images.count,
        .context = job,
        .work = compress_one,
        .deliver = take_frame,
        .discard = free,
        .scratch_size = sizeof(struct tools),
        .release_scratch = release_tools,
        .backlog = 4,
        .weigh = weigh_one,
        .progress = &job->progress,
    };
    return fatinspect_pool_run(&pool, error);
}

/* The sample is the images at evenly spaced bytes, so that a large one counts for more. */
static bool estimate(const struct compressing *all, fatinspect_error **error)
{
    struct compressing sample = {all->shop, .is_estimate = true};
    uint64_t total = 0;
    uint64_t passed = 0;
    bool ok = true;
    FOR_EACH (image, all->images)
        total += (*image)->stored_size;
    uint64_t step = total / MIN(all->images.count, (size_t)SAMPLE_SIZE) + 1;
    FOR_EACH (image, all->images)
        for (passed += (*image)->stored_size;
             ok && sample.images.count * step + step / 2 <= passed;)
            ok = PUSH(sample.images, *image, error);
    ok = ok && run(&sample, error);
    double ratio = sample.sum_of_ratios / (double)MAX(sample.images.count, 1U);
    FOR_EACH (image, all->images) {
        uint64_t size = (uint64_t)(ratio * (double)(*image)->stored_size);
        if (round_up(size, 8) < (*image)->stored_size)
            all->packed[image_number(*image)] = (struct extent){NO_OFFSET, size};
    }
    free(sample.images.items);
    return ok;
}

bool fatinspect_compress_images(struct workshop *shop, const fatinspect_file *file,
                                const bool *keeps, bool is_estimate, struct extent *packed,
                                fatinspect_error **error)
{
    struct compressing job = {shop, .packed = packed};
    bool ok = true;
    FOR_EACH (image, file->list.images)
        if (keeps[image_number(image)] && is_compressible(image))
            ok = ok && PUSH(job.images, image, error);
    ok = ok && (!job.images.count || (is_estimate ? estimate(&job, error) : run(&job, error)));
    free(job.images.items);
    return ok;
}
