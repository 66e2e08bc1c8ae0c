/* A SquashFS or a SIF: its tree, and the bytes of each file. */
#include "target.h"

#include "tree/container/container.h"

static void read_files(const struct tree_node *folder)
{
    for (const struct tree_node *node = folder->children; node; node = node->next) {
        const struct stored_file *file = node->file;
        struct source source;
        uint8_t raw[5000];
        struct bytes view;
        read_files(node);
        if (!file || !S_ISREG(file->mode))
            continue;
        REQUIRE(file->store->open(file->store, file, &source, NULL) && source.size == file->size);
        for (uint64_t at = 0; at < file->size; at += MAX(sizeof raw, file->size / 8))
            fatinspect_source_peek(&source, at, source.size, raw, sizeof raw, &view, NULL);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct source source = fatinspect_source_of_memory(data, size);
    struct unpacking unpacking = {&small_limits};
    struct progress progress = PROGRESS(&small_limits, "", 0);
    struct container *container = fatinspect_container_new(
        &(struct container_request){"image", &unpacking, .progress = &progress}, NULL);
    fatinspect_error *error = NULL;
    REQUIRE(container);
    enum content content = size && *data == '#'    ? CONTENT_SIF
                           : size && *data == 0x7f ? CONTENT_APPIMAGE
                                                   : CONTENT_SQUASHFS;
    bool ok = fatinspect_container_read_file_system(container, &source, content, &error);
    REQUIRE(ok == !error && fatinspect_error_code(error) != FATINSPECT_NO_MEMORY);
    if (ok)
        read_files(&container->tree.top);
    fatinspect_error_free(error);
    fatinspect_container_free(container);
    return 0;
}
