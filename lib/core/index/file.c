#include "core/index/file.h"

#include <stdlib.h>

bool fatinspect_file_add_fatbin(fatinspect_file *file, fatinspect_fatbin fatbin,
                                fatinspect_error **error)
{
    if (file->fatbins.count >= file->options.max_entries)
        return OVER_LIMIT(error, "the number of fatbins", "max-entries", file->options.max_entries);
    if (file->fatbins.count) {
        const fatinspect_fatbin *last = &file->fatbins.items[file->fatbins.count - 1];
        fatbin.first_image = last->first_image + last->image_count;
    }
    fatbin.file = file;
    file->has_relocatable |= fatbin.role == FATINSPECT_ROLE_RELOCATABLE;
    fatbin.image_count = file->list.images.count - fatbin.first_image;
    return PUSH(file->fatbins, fatbin, error);
}

fatinspect_status fatinspect_file_status(const fatinspect_file *file)
{
    if (file->error)
        return fatinspect_error_code(file->error);
    return file->fatbins.count ? FATINSPECT_OK : FATINSPECT_NO_GPU_CODE;
}

const char *fatinspect_format_name(fatinspect_format format)
{
    static const char *const names[] = {"unknown",     "elf",    "elf-object", "pe",
                                        "coff-object", "fatbin", "cubin",      "ptx"};
    return NAME_IN(names, format);
}

const char *fatinspect_role_name(fatinspect_role role)
{
    static const char *const names[] = {"registered", "relocatable", "embedded"};
    return NAME_IN(names, role);
}

const char *fatinspect_file_path(const fatinspect_file *file)
{
    return file->path;
}

const fatinspect_package *fatinspect_file_parent(const fatinspect_file *file)
{
    return file->parent;
}

const fatinspect_layer *fatinspect_file_layer(const fatinspect_file *file)
{
    return file->layer;
}

const fatinspect_layer *fatinspect_file_hidden_by(const fatinspect_file *file)
{
    return file->hidden_by;
}

const char *fatinspect_file_member(const fatinspect_file *file)
{
    return file->member;
}

const fatinspect_error *fatinspect_file_error(const fatinspect_file *file)
{
    return file->error;
}

fatinspect_format fatinspect_file_format(const fatinspect_file *file)
{
    return file->format;
}

const char *fatinspect_file_machine(const fatinspect_file *file)
{
    return file->machine;
}

uint64_t fatinspect_file_size(const fatinspect_file *file)
{
    return file->source.size;
}

size_t fatinspect_file_fatbin_count(const fatinspect_file *file)
{
    return file->fatbins.count;
}

const fatinspect_fatbin *fatinspect_file_fatbin(const fatinspect_file *file, size_t index)
{
    return index < file->fatbins.count ? &file->fatbins.items[index] : NULL;
}

const fatinspect_file *fatinspect_fatbin_file(const fatinspect_fatbin *fatbin)
{
    return fatbin->file;
}

size_t fatinspect_fatbin_index(const fatinspect_fatbin *fatbin)
{
    return (size_t)(fatbin - fatbin->file->fatbins.items);
}

uint64_t fatinspect_fatbin_offset(const fatinspect_fatbin *fatbin)
{
    return fatbin->offset;
}

uint64_t fatinspect_fatbin_size(const fatinspect_fatbin *fatbin)
{
    return fatbin->size;
}

const char *fatinspect_fatbin_section(const fatinspect_fatbin *fatbin)
{
    return fatbin->section;
}

fatinspect_role fatinspect_fatbin_role(const fatinspect_fatbin *fatbin)
{
    return fatbin->role;
}

bool fatinspect_fatbin_is_bare(const fatinspect_fatbin *fatbin)
{
    return fatbin->bare;
}

size_t fatinspect_fatbin_image_count(const fatinspect_fatbin *fatbin)
{
    return fatbin->image_count;
}

const fatinspect_image *fatinspect_fatbin_image(const fatinspect_fatbin *fatbin, size_t index)
{
    return index < fatbin->image_count ? &fatbin->images[index] : NULL;
}

size_t fatinspect_image_index(const fatinspect_image *image)
{
    return image->is_removed ? image->fatbin->image_count : (size_t)(image - image->fatbin->images);
}

const char *fatinspect_file_slimmed_for(const fatinspect_file *file)
{
    return file->slim_mark ? file->slim_mark->gpus : NULL;
}

const char *fatinspect_file_other_gpu_code(const fatinspect_file *file)
{
    return file->layout.other_code;
}

static int compare_fatbin(const void *offset, const void *fatbin)
{
    return ORDER(*(const uint64_t *)offset, ((const fatinspect_fatbin *)fatbin)->offset);
}

fatinspect_fatbin *fatinspect_file_fatbin_at(const fatinspect_file *file, uint64_t offset)
{
    return file->fatbins.count ? bsearch(&offset, file->fatbins.items, file->fatbins.count,
                                         sizeof(fatinspect_fatbin), compare_fatbin)
                               : NULL;
}

uint64_t fatinspect_file_fingerprint(const fatinspect_file *file)
{
    uint64_t hash = file->source.size;
    FOR_EACH (image, file->list.images) {
        uint64_t facts[] = {hash, image->offset, image->stored_size, image->size};
        hash = fatinspect_hash(facts, sizeof facts);
    }
    return hash >> 11 | 1;
}

void fatinspect_file_release_index(fatinspect_file *file)
{
    free(file->fatbins.items);
    free(file->list.images.items);
    fatinspect_arena_release(&file->arena);
}

struct words fatinspect_no_code_words(const char *other_code)
{
    return other_code
               ? fatinspect_words("no CUDA code, only %s code, which fatinspect does not check",
                                  other_code)
               : fatinspect_words("no GPU code");
}
