/*
 * The index of one binary: its fatbins and images. After the file is opened, only the facts that
 * are found on demand change.
 */
#pragma once

#include "core/host/layout.h"
#include "core/image/entry.h"
#include "core/index/slim_mark.h"

struct fatinspect_fatbin {
    const fatinspect_file *file;
    uint64_t offset, size;
    const char *section;
    fatinspect_role role;
    bool bare;
    bool is_linked; /* its record says that a device link made it */
    const fatinspect_image *images;
    size_t first_image, image_count; /* within the images of the file */
};

/* An archive that holds files. */
struct fatinspect_package {
    const fatinspect_package *parent;
    const char *member; /* its name within `parent`, or NULL */
    char path[];
};

struct fatinspect_file {
    const char *path;
    const char *inner_path;           /* the end of `path` that lies within a folder or package */
    const fatinspect_package *parent; /* NULL unless it is a member of a package */
    const char *member;               /* its name there, which is the end of `path` */
    const fatinspect_layer *layer, *hidden_by; /* NULL unless it lies in a container image */
    fatinspect_bundle *bundle;                 /* NULL unless it has GPU code, and is in a scan */
    const struct known_library *library;       /* these two are found as it joins a bundle */
    uint64_t variant;
    fatinspect_error *error;
    fatinspect_format format;
    const char *machine;
    struct layout layout; /* its tables are kept only if the file has GPU code */
    bool records_known;   /* so that `is_linked` is set wherever it bears on a verdict */
    bool has_relocatable;
    const char *record, *package_name; /* of the installed package that lists it; or NULL */
    bool is_provisional; /* no pattern includes it, but one may include a link to it */
    fatinspect_options options;
    struct source source;
    int owned_fd; /* or -1 */
    ARRAY(fatinspect_fatbin) fatbins;
    struct image_list list;
    struct arena arena;
    const struct slim_mark *slim_mark; /* or NULL */
    struct found_facts *found;         /* see decode.h */
};

/* Makes a fatbin of the images added since the last one. */
bool fatinspect_file_add_fatbin(fatinspect_file *file, fatinspect_fatbin fatbin,
                                fatinspect_error **error);

/* The fatbin that starts at this offset, or NULL. */
fatinspect_fatbin *fatinspect_file_fatbin_at(const fatinspect_file *file, uint64_t offset);

/* A number of 53 bits, never 0, that the places and sizes of its images give. Records store it. */
uint64_t fatinspect_file_fingerprint(const fatinspect_file *file);

/* Such as "no GPU code". `other_code` is as in a layout, and is named unless it is NULL. */
struct words fatinspect_no_code_words(const char *other_code);

/* Frees the fatbins, the images and their strings. */
void fatinspect_file_release_index(fatinspect_file *file);

static inline bool is_object(const fatinspect_file *file)
{
    return is_object_format(file->format);
}

static inline bool is_for_windows(const fatinspect_file *file)
{
    return file->format == FATINSPECT_FORMAT_PE || file->format == FATINSPECT_FORMAT_COFF_OBJECT;
}

/* Whether it is only what a device link was made from, which the linked file has kept. */
static inline bool is_link_input(const fatinspect_fatbin *fatbin)
{
    return fatbin->role == FATINSPECT_ROLE_RELOCATABLE && !is_object(fatbin->file);
}

/* As opposed to code that is only embedded in data, or only input for a linker. */
static inline bool has_registered_code(const fatinspect_file *file)
{
    FOR_EACH (fatbin, file->fatbins)
        if (fatbin->role == FATINSPECT_ROLE_REGISTERED)
            return true;
    return false;
}

/* Whether any of its code was compiled separately (nvcc -rdc). */
static inline bool may_have_device_links(const fatinspect_file *file)
{
    return file->has_relocatable || file->layout.module_ids.size;
}

/* Its row in the mark of a slimmed file, or NULL. */
static inline const uint8_t *slim_row_of(const fatinspect_fatbin *fatbin)
{
    const struct slim_mark *mark = fatbin->file->slim_mark;
    return mark && mark->rows ? mark_row(mark, (size_t)(fatbin - fatbin->file->fatbins.items))
                              : NULL;
}

static inline bool has_lost_images(const fatinspect_fatbin *fatbin)
{
    return slim_row_of(fatbin) && (*slim_row_of(fatbin) & LOST_IMAGES);
}

/* Whether slimming may have removed images from it, without listing what they showed. */
static inline bool has_lost_evidence(const fatinspect_fatbin *fatbin)
{
    const struct slim_mark *mark = fatbin->file->slim_mark;
    return mark && mark->lacks_lists && (!mark->rows || has_lost_images(fatbin));
}

/* Whether its file was slimmed, and not for GPUs of this arch. */
static inline bool is_slimmed_for_others(const fatinspect_file *file, unsigned arch)
{
    return file->slim_mark && mark_column(file->slim_mark, arch) == file->slim_mark->arch_count;
}
