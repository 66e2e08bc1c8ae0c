#include "core/index/removed.h"

#include "core/index/host_names.h"

#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

static bool expand(const fatinspect_file *file, const struct removed_list *stored,
                   struct buffer *buffer, fatinspect_error **error)
{
    struct buffer packed = {0};
    struct bytes frame;
    bool ok = fatinspect_source_load(&file->source, stored->offset, stored->stored_size, &packed,
                                     &frame, error) &&
              fatinspect_buffer_reserve(buffer, stored->size, error);
    size_t size = ok ? ZSTD_decompress(buffer->data, stored->size, frame.data, frame.size) : 0;
    free(packed.data);
    if (!ok || ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation)
        return ok && allocated(NULL, error);
    return (size == stored->size && size && !buffer->data[size - 1]) ||
           DAMAGED(error, stored->offset, "the mark that `slim` left in it is corrupt");
}

bool fatinspect_removed_read(const fatinspect_fatbin *fatbin, struct buffer *buffer,
                             struct bytes *list, fatinspect_error **error)
{
    const fatinspect_file *file = fatbin->file;
    const struct slim_mark *mark = file->slim_mark;
    const struct removed_list *stored =
        mark && mark->lists ? &mark->lists[fatinspect_fatbin_index(fatbin)] : NULL;
    fatinspect_error *cause = NULL;
    *list = (struct bytes){0};
    if (!stored || !stored->stored_size)
        return true;
    if (!expand(file, stored, buffer, &cause))
        return PASS_ON(error, fatinspect_error_wrap(cause, NO_OFFSET, "%s", file->path));
    *list = (struct bytes){buffer->data, stored->size};
    return true;
}

bool fatinspect_removed_next(struct bytes *list, struct removed_entry *entry)
{
    struct bytes taken;
    *entry = (struct removed_entry){u8_at(*list, 0), string_at(*list, 1)};
    return bytes_take(list, entry->name.size + 2, &taken);
}

bool fatinspect_removed_add_kernels(const fatinspect_fatbin *fatbin, struct code *code,
                                    fatinspect_error **error)
{
    const fatinspect_file *file = fatbin->file;
    struct buffer buffer = {0};
    struct bytes list;
    fatinspect_error *cause = NULL;
    size_t sorted = code->kernels.count;
    bool ok = fatinspect_removed_read(fatbin, &buffer, &list, error);
    for (struct removed_entry entry; ok && fatinspect_removed_next(&list, &entry);) {
        if (entry.kind != REMOVED_KERNEL ||
            (sorted && bsearch(&entry.name.data, code->kernels.items, sorted,
                               sizeof(fatinspect_kernel), fatinspect_compare_strings)))
            continue;
        ok = (fatinspect_code_add_kernel(code, entry.name, &file->options, &cause) ||
              PASS_ON(error, fatinspect_error_wrap(cause, NO_OFFSET, "%s", file->path))) &&
             fatinspect_file_may_keep(file, code->arena.total, error);
    }
    free(buffer.data);
    if (code->kernels.count > sorted)
        fatinspect_code_sort(code);
    return ok && fatinspect_add_codeless_kernels(fatbin, code, error);
}
