/* `fatinspect size`: adds up the size of the GPU code by file, target, source and so on. */
#include "core/base/options.h"
#include "core/image/name.h"
#include "core/index/fatbin_kernels.h"
#include "report/losses.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

#define LINK_LIMIT (UINT64_C(1) << 31)
#define DECODING_FLAGS (FATINSPECT_SIZE_KERNELS | FATINSPECT_SIZE_LOSSES)

enum {
    TABLE_COUNT = FATINSPECT_BY_SOURCE + 1
};

struct fatinspect_size_row {
    const char *label, *note; /* the label comes first, so rows can be ordered as strings are */
    uint64_t count, stored, expanded;
    size_t order; /* of first appearance */
    struct target target;
    struct fallback_losses *losses; /* for a target; NULL until a catalog has had it */
    /* For a kernel: the targets, as bits by their rows' order, that it has in the file in hand. */
    const fatinspect_file *seen_in;
    uint64_t seen_for;
};

struct table {
    ARRAY(fatinspect_size_row *) rows;
    void *by_label; /* a tsearch() tree */
};

struct fatinspect_sizes {
    struct table tables[TABLE_COUNT];
    fatinspect_error **errors; /* by file */
    size_t file_count;
    struct arena arena;
};

struct counting {
    fatinspect_sizes *sizes;
    unsigned flags;
    size_t file, first_fatbin_row;
    size_t kept_before; /* bytes in the arena that belong to earlier files */
    struct buffer demangled;
    fatinspect_error **error;
};

static fatinspect_size_row *new_row(fatinspect_sizes *sizes, fatinspect_table id, const char *label,
                                    fatinspect_error **error)
{
    struct table *table = &sizes->tables[id];
    fatinspect_size_row *row =
        label ? fatinspect_arena_alloc(&sizes->arena, 1, sizeof *row, error) : NULL;
    if (!row)
        return NULL;
    *row = (fatinspect_size_row){.label = label, .order = table->rows.count};
    return PUSH(table->rows, row, error) ? row : NULL;
}

static fatinspect_size_row *row_for(fatinspect_sizes *sizes, fatinspect_table id, const char *label,
                                    fatinspect_error **error)
{
    void **tree = &sizes->tables[id].by_label;
    fatinspect_size_row **found = tfind(&label, tree, fatinspect_compare_strings);
    if (found)
        return *found;
    fatinspect_size_row *row =
        new_row(sizes, id, fatinspect_arena_copy(&sizes->arena, label, error), error);
    return row && allocated(tsearch(row, tree, fatinspect_compare_strings), error) ? row : NULL;
}

static bool add_to(fatinspect_size_row *row, uint64_t stored, uint64_t expanded)
{
    if (!row)
        return false;
    row->count++;
    row->stored += stored;
    row->expanded += expanded;
    return true;
}

static bool count_fatbin(fatinspect_sizes *sizes, const fatinspect_fatbin *fatbin,
                         fatinspect_size_row *file_row, fatinspect_error **error)
{
    const char *label = fatinspect_arena_printf(
        &sizes->arena, error, "%s%s#%zu", sizes->file_count > 1 ? fatbin->file->path : "",
        sizes->file_count > 1 ? " " : "", fatinspect_fatbin_index(fatbin));
    fatinspect_size_row *fatbin_row = new_row(sizes, FATINSPECT_BY_FATBIN, label, error);
    for (size_t i = 0; fatbin_row && i < fatbin->image_count; i++) {
        const fatinspect_image *image = &fatbin->images[i];
        fatinspect_size_row *rows[] = {
            row_for(sizes, FATINSPECT_BY_TARGET, image->target_name, error),
            row_for(sizes, FATINSPECT_BY_KIND, fatinspect_kind_name(image->target.kind), error),
            fatbin_row, file_row};
        for (size_t j = 0; j < COUNT_OF(rows); j++)
            if (!add_to(rows[j], image->stored_size, image->size))
                return false;
        rows[0]->target = image->target;
    }
    return fatbin_row != NULL;
}

static bool count_file(fatinspect_sizes *sizes, const fatinspect_file *file,
                       fatinspect_error **error)
{
    fatinspect_size_row *row = new_row(sizes, FATINSPECT_BY_FILE, file->path, error);
    if (!row)
        return false;
    if (file->layout.linked_size >= LINK_LIMIT / 4 * 3 &&
        !(row->note = fatinspect_arena_printf(&sizes->arena, error,
                                              "its sections use %s, which is %" PRIu64
                                              "%% of the linker's limit of 2 GB; above the limit, "
                                              "linking fails with \"relocation truncated to fit\"",
                                              fatinspect_size_text(file->layout.linked_size).s,
                                              file->layout.linked_size / (LINK_LIMIT / 100))))
        return false;
    FOR_EACH (fatbin, file->fatbins)
        if (!count_fatbin(sizes, fatbin, row, error))
            return false;
    return true;
}

static bool count_sources(fatinspect_sizes *sizes, const fatinspect_file *file,
                          fatinspect_error **error)
{
    FOR_EACH (fatbin, file->fatbins) {
        const char *source;
        if (!fatinspect_fatbin_source(fatbin, 0, &source, error))
            return false;
        source = source ? source : fatbin->is_linked ? "(device links)" : "(not named)";
        for (size_t i = 0; i < fatbin->image_count; i++)
            if (!add_to(row_for(sizes, FATINSPECT_BY_SOURCE, source, error),
                        fatbin->images[i].stored_size, fatbin->images[i].size))
                return false;
    }
    return true;
}

static bool count_kernel(struct counting *counting, const fatinspect_kernel *kernel, size_t target)
{
    fatinspect_sizes *sizes = counting->sizes;
    fatinspect_error **error = counting->error;
    const fatinspect_image *image = kernel->image;
    const fatinspect_file *file = image->fatbin->file;
    uint64_t expanded = MIN(kernel->image_bytes, image->size);
    uint64_t stored = stored_share(image, expanded);
    fatinspect_size_row *row = row_for(sizes, FATINSPECT_BY_KERNEL, kernel->name, error);
    if (!add_to(row, stored, expanded) ||
        !add_to(row_for(sizes, FATINSPECT_BY_FAMILY, kernel->family, error), stored, expanded))
        return false;
    fatinspect_error *cause = NULL;
    if (!row->note &&
        !(row->note = fatinspect_name_demangle(row->label, &sizes->arena, &counting->demangled,
                                               &file->options, &cause)))
        return fatinspect_image_failed(image, cause, error);
    if (!fatinspect_file_may_keep(file, sizes->arena.total - counting->kept_before, error))
        return false;

    uint64_t bit = target < 64 ? UINT64_C(1) << target : 0;
    bool again = row->seen_in == file && (row->seen_for & bit);
    row->seen_for = (row->seen_in == file ? row->seen_for : 0) | bit;
    row->seen_in = file;
    if (!again)
        return true;
    fatinspect_size_row *surplus = row_for(sizes, FATINSPECT_BY_DUPLICATE, kernel->name, error);
    if (surplus)
        surplus->note = row->note;
    return add_to(surplus, stored, expanded);
}

static bool count_kernels(const fatinspect_catalog *catalog, struct counting *counting)
{
    fatinspect_sizes *sizes = counting->sizes;
    const fatinspect_kernel *largest = NULL;
    for (size_t i = 0; i < catalog->fatbin->image_count; i++) {
        const struct reading *reading = &catalog->readings[i];
        const fatinspect_size_row *target =
            row_for(sizes, FATINSPECT_BY_TARGET, catalog->fatbin->images[i].target_name, NULL);
        FOR_EACH (kernel, reading->code.kernels) {
            if (!count_kernel(counting, kernel, target->order))
                return false;
            largest = !largest || kernel->image_bytes > largest->image_bytes ? kernel : largest;
        }
    }
    size_t at = counting->first_fatbin_row + fatinspect_fatbin_index(catalog->fatbin);
    fatinspect_size_row *row = sizes->tables[FATINSPECT_BY_FATBIN].rows.items[at];
    return !largest ||
           (row->note = fatinspect_arena_copy(&sizes->arena, largest->family, counting->error));
}

static bool count_losses(const fatinspect_catalog *catalog, struct counting *counting)
{
    fatinspect_sizes *sizes = counting->sizes;
    for (size_t i = 0; i < compared_count(catalog->fatbin); i++) {
        const fatinspect_image *image = &catalog->fatbin->images[i];
        fatinspect_size_row *row = row_for(sizes, FATINSPECT_BY_TARGET, image->target_name, NULL);
        if (!row->losses && !(row->losses = fatinspect_arena_alloc(
                                  &sizes->arena, 1, sizeof *row->losses, counting->error)))
            return false;
        fatinspect_count_fallback_losses(catalog, image, row->losses);
    }
    return true;
}

static bool count_catalog(const fatinspect_catalog *catalog, void *data)
{
    struct counting *counting = data;
    fatinspect_error **damage = &counting->sizes->errors[counting->file];
    for (size_t i = 0; i < catalog->fatbin->image_count && !*damage; i++)
        if (catalog->readings[i].error)
            *damage = fatinspect_error_copy(catalog->readings[i].error);
    return (!(counting->flags & FATINSPECT_SIZE_KERNELS) || count_kernels(catalog, counting)) &&
           (!(counting->flags & FATINSPECT_SIZE_LOSSES) || count_losses(catalog, counting));
}

static bool note_losses(fatinspect_sizes *sizes, const fatinspect_file *const *files,
                        fatinspect_size_row *row, fatinspect_error **error)
{
    static const struct fallback_losses none;
    char buffer[FATINSPECT_TEXT_SIZE];
    struct text text = text_in(buffer, sizeof buffer);
    return fatinspect_describe_losses(files, sizes->file_count, row->target,
                                      row->losses ? row->losses : &none, &text, error) &&
           (row->note = fatinspect_arena_copy(&sizes->arena, buffer, error));
}

static int compare_by_target(const void *a, const void *b)
{
    return fatinspect_target_order((*(fatinspect_size_row *const *)a)->target,
                                   (*(fatinspect_size_row *const *)b)->target);
}

static int compare_by_size(const void *first, const void *second)
{
    const fatinspect_size_row *a = *(fatinspect_size_row *const *)first;
    const fatinspect_size_row *b = *(fatinspect_size_row *const *)second;
    return a->stored != b->stored ? ORDER(b->stored, a->stored) : ORDER(a->order, b->order);
}

static bool count_all(fatinspect_sizes *sizes, const fatinspect_file *const *files, unsigned flags,
                      fatinspect_error **error)
{
    struct counting counting = {sizes, flags, .error = error};
    bool ok = true;
    for (; ok && counting.file < sizes->file_count; counting.file++) {
        const fatinspect_file *file = files[counting.file];
        counting.first_fatbin_row = sizes->tables[FATINSPECT_BY_FATBIN].rows.count;
        counting.kept_before = sizes->arena.total;
        ok = given(file, error) && count_file(sizes, file, error) &&
             (!(flags & FATINSPECT_SIZE_SOURCES) || count_sources(sizes, file, error)) &&
             (!(flags & DECODING_FLAGS) ||
              fatinspect_file_walk_kernels(file, NULL, 0, 0, count_catalog, &counting, error));
    }
    free(counting.demangled.data);

    FOR_EACH (row, sizes->tables[FATINSPECT_BY_TARGET].rows)
        if (ok && files && (flags & FATINSPECT_SIZE_LOSSES) && (*row)->order < MOST_SIBLINGS)
            ok = note_losses(sizes, files, *row, error);
    for (size_t i = 0; i < TABLE_COUNT; i++)
        SORT(sizes->tables[i].rows,
             i == FATINSPECT_BY_TARGET ? compare_by_target : compare_by_size);
    return ok;
}

fatinspect_sizes *fatinspect_sizes_new(const fatinspect_file *const *files, size_t count,
                                       unsigned flags, fatinspect_error **error)
{
    if (!given(files || !count, error) ||
        !fatinspect_flags_check(flags, DECODING_FLAGS | FATINSPECT_SIZE_SOURCES, error))
        return NULL;
    fatinspect_sizes *sizes = allocated(calloc(1, sizeof *sizes), error);
    if (!sizes)
        return NULL;
    sizes->errors = fatinspect_arena_alloc(&sizes->arena, count, sizeof(fatinspect_error *), error);
    sizes->file_count = sizes->errors ? count : 0;
    if (sizes->errors && count_all(sizes, files, flags, error))
        return sizes;
    fatinspect_sizes_free(sizes);
    return NULL;
}

void fatinspect_sizes_free(fatinspect_sizes *sizes)
{
    if (!sizes)
        return;
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        tdestroy(sizes->tables[i].by_label, fatinspect_arena_keep);
        free(sizes->tables[i].rows.items);
    }
    for (size_t i = 0; i < sizes->file_count; i++)
        fatinspect_error_free(sizes->errors[i]);
    fatinspect_arena_release(&sizes->arena);
    free(sizes);
}

const fatinspect_size_row *fatinspect_sizes_row(const fatinspect_sizes *sizes,
                                                fatinspect_table table, size_t index)
{
    bool exists = (size_t)table < TABLE_COUNT && index < sizes->tables[table].rows.count;
    return exists ? sizes->tables[table].rows.items[index] : NULL;
}

const fatinspect_error *fatinspect_sizes_error(const fatinspect_sizes *sizes, size_t file)
{
    return file < sizes->file_count ? sizes->errors[file] : NULL;
}

const char *fatinspect_size_row_label(const fatinspect_size_row *row)
{
    return row->label;
}

const char *fatinspect_size_row_note(const fatinspect_size_row *row)
{
    return row->note;
}

uint64_t fatinspect_size_row_count(const fatinspect_size_row *row)
{
    return row->count;
}

uint64_t fatinspect_size_row_stored(const fatinspect_size_row *row)
{
    return row->stored;
}

uint64_t fatinspect_size_row_expanded(const fatinspect_size_row *row)
{
    return row->expanded;
}
