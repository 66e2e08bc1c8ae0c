/* The directory of a zip, and the contents of its members. */
#include "target.h"

#include "tree/archive/zip_member.h"

static bool read_to_end(struct stream *stream, void *size, fatinspect_error **error)
{
    for (struct bytes chunk; fatinspect_stream_next(stream, &chunk, error);
         *(uint64_t *)size += chunk.size)
        if (!chunk.size)
            return true;
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct source zip = fatinspect_source_of_memory(data, size);
    struct zip_directory directory = {.names = {0}};
    struct zip_reader reader = {.stored = {0}};
    struct unpacking unpacking = {&small_limits};
    bool ok = fatinspect_zip_directory_read(&zip, &small_limits, &directory, NULL);
    for (size_t i = 0; ok && i < directory.entries.count && !unpacking.exhausted; i++) {
        const struct zip_entry *entry = &directory.entries.items[i];
        uint64_t read = 0;
        if (entry->method == ZIP_STORED || entry->method == ZIP_DEFLATED)
            REQUIRE(!fatinspect_zip_member_read((struct zip_member){&zip, entry, &unpacking},
                                                &reader, read_to_end, &read, NULL) ||
                    read == entry->size);
    }
    fatinspect_zip_reader_release(&reader);
    fatinspect_zip_directory_release(&directory);
    return 0;
}
