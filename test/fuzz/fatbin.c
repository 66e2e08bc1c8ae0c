/* Fatbin and entry headers, and decompression. */
#include "target.h"

#include "core/image/codec.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct source source = fatinspect_source_of_memory(data, size);
    struct arena strings = {0};
    struct image_list list = {.strings = &strings, .options = &small_limits};
    struct decoder decoder = {0};
    fatinspect_error *error = NULL;
    uint64_t taken = 0;
    bool ok = fatinspect_fatbin_read(&source, 0, size, &list, &taken, &error);
    REQUIRE(ok == !error && taken <= size);

    FOR_EACH (image, list.images) {
        struct bytes view;
        REQUIRE(range_fits(image->payload.offset, image->payload.stored_size, taken));
        REQUIRE(range_fits(image->start, image->size, image->payload.size));
        if (fatinspect_decode(&decoder, &source, image, &view, NULL))
            REQUIRE(view.size == image->size && !view.data[view.size]);
    }
    fatinspect_decoder_release(&decoder);
    fatinspect_arena_release(&strings);
    fatinspect_error_free(error);
    free(list.images.items);
    return 0;
}
