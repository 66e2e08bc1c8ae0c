/* PE images and COFF objects, with their sections and records. */
#include "target.h"

#include "core/host/pe.h"
#include "core/index/file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes start = {data, size};
    if (!fatinspect_is_pe(start) && !fatinspect_is_coff(start))
        return 0;
    fatinspect_error *error = NULL;
    fatinspect_file *file = fatinspect_file_open_memory(data, size, NULL, &small_limits, &error);
    REQUIRE(!file != !error);
    if (file) {
        uint64_t end = 0;
        FOR_EACH (fatbin, file->fatbins) {
            REQUIRE(fatbin->offset >= end && range_fits(fatbin->offset, fatbin->size, size));
            end = fatbin->offset + fatbin->size;
        }
    }
    fatinspect_file_close(file);
    fatinspect_error_free(error);
    return 0;
}
