/* The front of a cubin gives the same result if it is read at once or in pieces, in any codec. */
#include "target.h"

#include "core/index/glance.h"
#include "gpu_code.h"

#include <stdlib.h>

struct result {
    enum front_result kernels, notes, demands;
    bool may_be_demanding;
    size_t kernel_count;
    unsigned toolkit, source_arch;
};

static struct result read_in_steps(const uint8_t *data, size_t size, size_t step)
{
    struct result result = {FRONT_TOO_SHORT, FRONT_TOO_SHORT, FRONT_TOO_SHORT};
    struct front_reader names = {0};
    struct front_reader notes = {0};
    struct code code = {0};
    for (size_t seen = 0; seen < size;) {
        seen = MIN(seen + step, size);
        if (result.kernels == FRONT_TOO_SHORT)
            result.kernels =
                fatinspect_front_kernels(&names, (struct bytes){data, seen}, &small_limits);
        if (result.kernels == FRONT_DONE && result.demands == FRONT_TOO_SHORT)
            result.demands = fatinspect_front_demands(&names, (struct bytes){data, seen});
        if (result.notes == FRONT_TOO_SHORT)
            result.notes = fatinspect_front_notes(&notes, (struct bytes){data, seen}, &code);
    }
    FOR_EACH (name, names.kernels)
        REQUIRE((const uint8_t *)*name + strlen(*name) < data + size);
    free(names.kernels.items);
    return (struct result){result.kernels,
                           result.notes,
                           result.demands,
                           names.may_be_demanding,
                           result.kernels == FRONT_DONE ? names.kernels.count : 0,
                           code.toolkit,
                           code.source_arch};
}

/* How many kernels a glance finds, or -1 if it finds the cubin unsound. */
static long glance_through(uint64_t codec, struct blob cubin)
{
    struct blob bytes = fatbin_of(&(struct entry){KIND_CUBIN, 90, 1, 8, codec, cubin}, 1);
    fatinspect_file *file =
        fatinspect_file_open_memory(bytes.data, bytes.size, NULL, &small_limits, NULL);
    struct decoder decoder = {0};
    struct glance glance = {0};
    bool sound = file &&
                 fatinspect_image_glance(file->list.images.items, &decoder,
                                         GLANCE_KERNELS | GLANCE_NOTES, &glance, NULL) &&
                 glance.sound;
    long count = sound ? (long)glance.front.kernels.count : -1;
    fatinspect_glance_release(&glance);
    fatinspect_decoder_release(&decoder);
    fatinspect_file_close(file);
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct result whole = read_in_steps(data, size, size);
    struct result stepped = read_in_steps(data, size, 37);
    REQUIRE(whole.kernels == stepped.kernels && whole.kernel_count == stepped.kernel_count);
    REQUIRE(whole.demands == stepped.demands && whole.may_be_demanding == stepped.may_be_demanding);
    REQUIRE(whole.notes == stepped.notes && whole.toolkit == stepped.toolkit &&
            whole.source_arch == stepped.source_arch);

    size_t kept = kept_count();
    struct blob cubin = blob_of(data, size / 8 * 8); /* a stored payload is padded to that */
    long count = glance_through(0, cubin);
    REQUIRE(!cubin.size || (glance_through(WITH_LZ4, cubin) == count &&
                            glance_through(WITH_ZSTD, cubin) == count));
    release_kept(kept);
    return 0;
}
