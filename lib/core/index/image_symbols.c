#include "core/index/image_symbols.h"

#include "core/image/cubin_symbols.h"
#include "core/image/ptx.h"

#include <stdlib.h>

void fatinspect_image_symbols_free(struct image_symbols *symbols)
{
    if (!symbols)
        return;
    fatinspect_symbols_release(&symbols->table);
    fatinspect_error_free(symbols->damage);
    free(symbols->kernels.items);
    free(symbols);
}

static bool parse(struct bytes bytes, const fatinspect_image *image, struct image_symbols *symbols,
                  fatinspect_error **error)
{
    const fatinspect_options *limits = &image->fatbin->file->options;
    const char *text = (const char *)bytes.data;
    struct cubin cubin;
    if (image->target.kind == FATINSPECT_KIND_PTX)
        return fatinspect_ptx_read_header(text, &symbols->code, error) &&
               fatinspect_ptx_read_symbols(text, limits, &symbols->table, error);
    return fatinspect_cubin_open(&cubin, bytes, &symbols->code, error) &&
           fatinspect_cubin_read_symbols(&cubin, symbols->code.relocatable, limits, &symbols->table,
                                         error);
}

static bool list_kernels(struct image_symbols *symbols, fatinspect_error **error)
{
    FOR_EACH (symbol, symbols->table.symbols)
        if (symbol->is_kernel && !PUSH(symbols->kernels, symbol->name, error))
            return false;
    SORT(symbols->kernels, fatinspect_compare_strings);
    return true;
}

static bool fill(const fatinspect_image *image, struct image_symbols *symbols,
                 fatinspect_error **error)
{
    struct decoder decoder = {0};
    struct bytes bytes;
    fatinspect_error *cause = NULL;
    if (!fatinspect_decode(&decoder, &image->fatbin->file->source, image, &bytes, &cause) ||
        !parse(bytes, image, symbols, &cause)) {
        fatinspect_image_failed(image, cause, &symbols->damage);
        fatinspect_symbols_release(&symbols->table);
    }
    symbols->zstd_failed = decoder.zstd_failed;
    fatinspect_decoder_release(&decoder);
    if (symbols->damage && !is_content_error(symbols->damage))
        return PASS_ON(error, fatinspect_error_copy(symbols->damage));
    return list_kernels(symbols, error);
}

static uint64_t memory_of(const struct symbol_table *table)
{
    return table->arena.total + table->symbols.capacity * sizeof(struct device_symbol) +
           table->references.capacity * sizeof(struct reference);
}

static struct image_symbols *find_or_read(const fatinspect_image *image, fatinspect_error **error)
{
    const fatinspect_file *file = image->fatbin->file;
    struct found_facts *found = file->found;
    if (!found->symbols)
        found->symbols =
            allocated(calloc(file->list.images.count, sizeof(struct image_symbols *)), error);
    if (!found->symbols)
        return NULL;
    struct image_symbols **kept = &found->symbols[image - file->list.images.items];
    if (*kept)
        return *kept;
    struct image_symbols *symbols = allocated(calloc(1, sizeof *symbols), error);
    if (!symbols || !fill(image, symbols, error) ||
        !fatinspect_file_may_keep(file, found->symbol_bytes + memory_of(&symbols->table), error)) {
        fatinspect_image_symbols_free(symbols);
        return NULL;
    }
    found->symbol_bytes += memory_of(&symbols->table);
    return *kept = symbols;
}

const struct image_symbols *fatinspect_image_symbols(const fatinspect_image *image,
                                                     fatinspect_error **error)
{
    pthread_mutex_t *lock = &image->fatbin->file->found->lock;
    pthread_mutex_lock(lock);
    const struct image_symbols *symbols = find_or_read(image, error);
    pthread_mutex_unlock(lock);
    return symbols;
}

bool fatinspect_fatbin_symbols(const fatinspect_fatbin *fatbin,
                               const struct image_symbols **symbols, fatinspect_error **error)
{
    const fatinspect_image *image = NULL;
    *symbols = NULL;
    for (size_t tried = 0;
         tried < MOST_SIBLINGS && (image = fatinspect_next_cheapest(fatbin, image)); tried++) {
        const struct image_symbols *found = fatinspect_image_symbols(image, error);
        if (!found)
            return false;
        if (!found->damage && (!*symbols || found->kernels.count))
            *symbols = found;
        if (found->kernels.count)
            break;
    }
    return true;
}
