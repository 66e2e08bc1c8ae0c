/*
 * A catalog lists the kernels in all images of one fatbin. It says which kernels are stubs, and
 * which run on a device.
 */
#pragma once

#include "core/kernel/launch.h"
#include "core/verdict/answer.h"

/* Flags of our own walks. */
enum {
    /* For one device: other images give only names, and show no stubs. */
    CHOSEN_IMAGE_ONLY = 1 << 30,
    HASH_CODE = 1 << 29,
    FIND_OPEN_STACKS = 1 << 28
};

struct reading {
    struct code code;
    fatinspect_error *error; /* what is wrong with the image */
    uint64_t counted;        /* its part of the catalog's `kept` */
    bool done, zstd_failed;
    bool listed;      /* as opposed to read only for comparison */
    bool shows_stubs; /* of another image */
};

struct device_answers {
    const struct load_plan *plan;
    fatinspect_answer fatbin;
    fatinspect_answer missing, unresolved, unlinked,
        large_parameters; /* shared by the kernels that fare so */
    fatinspect_answer unmet[DEMAND_COUNT];
};

struct fatinspect_catalog {
    const fatinspect_fatbin *fatbin;
    /* By image. One more has the kernels that slimming removed, whose image is `removed`. */
    struct reading *readings;
    fatinspect_image removed;
    struct device_answers *by_device; /* by device */
    size_t device_count;
    struct load_plan **own_plans; /* those that it frees, ended by NULL; or NULL */
    unsigned flags;
    bool complete;
    size_t unread_ptx;
    uint64_t kept; /* bytes in the readings */
    struct arena arena;
};

static inline size_t reading_count(const fatinspect_catalog *catalog)
{
    return catalog->fatbin->image_count + 1;
}

/* An estimate of what some of the expanded bytes of an image take up as it is stored. */
static inline uint64_t stored_share(const fatinspect_image *image, uint64_t expanded)
{
    return expanded >= image->size
               ? image->stored_size
               : (uint64_t)((double)expanded / (double)image->size * (double)image->stored_size);
}

static inline bool has_large_parameters(const fatinspect_kernel *kernel)
{
    return kernel->properties[FATINSPECT_KERNEL_PARAMETER_SIZE] > SMALL_PARAMETERS;
}

static inline const struct code *chosen_code(const fatinspect_catalog *catalog, size_t device)
{
    const fatinspect_image *image = catalog->by_device[device].fatbin.image;
    const struct reading *reading =
        image ? &catalog->readings[fatinspect_image_index(image)] : NULL;
    return reading && reading->listed && !reading->error ? &reading->code : NULL;
}

/* Whether `name` is in a listed image among the first `count`. */
static inline bool is_listed(const fatinspect_catalog *catalog, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (catalog->readings[i].listed && fatinspect_code_find(&catalog->readings[i].code, name))
            return true;
    return false;
}

/* What a thread needs to read kernels. All zero is ready for use. */
struct kernel_reader {
    struct decoder decoder;
    struct buffer demangled;
    /* The images of a fatbin share their names, so those of the first are kept for the others. */
    bool remembers;
    const fatinspect_fatbin *remembered_for;
    struct code remembered;
};

void fatinspect_kernel_reader_release(void *reader);

/* Reads an image, if it is readable and was not read before, and marks it as listed. */
bool fatinspect_reading_list(struct reading *reading, const fatinspect_image *image, unsigned flags,
                             struct kernel_reader *reader, fatinspect_error **error);
void fatinspect_reading_release(struct reading *reading);

/* A plan for each device, ended by NULL. */
struct load_plan **fatinspect_plans_new(const fatinspect_file *file,
                                        const fatinspect_device *const *devices, size_t count,
                                        unsigned flags, fatinspect_error **error);
void fatinspect_plans_free(struct load_plan **plans);

fatinspect_catalog *fatinspect_catalog_new(const fatinspect_fatbin *fatbin,
                                           struct load_plan *const *plans, size_t device_count,
                                           unsigned flags, fatinspect_error **error);
/* Counts the memory of a reading that has changed, and fails if the catalog holds too much. */
bool fatinspect_catalog_weigh(fatinspect_catalog *catalog, size_t image, fatinspect_error **error);
/* Reads all that the catalog still needs, and compares the images. `reader` may be NULL if that is
 * nothing. */
bool fatinspect_catalog_finish(fatinspect_catalog *catalog, struct kernel_reader *reader,
                               fatinspect_error **error);

/* As fatinspect_file_walk_kernels(), and takes our own flags too. */
bool fatinspect_walk_all(const fatinspect_file *file, const fatinspect_device *const *devices,
                         size_t device_count, unsigned flags, fatinspect_catalog_fn receive,
                         void *data, fatinspect_error **error);

/* Says which fatbins a walk reads. It is called on any thread. */
typedef bool (*fatbin_filter_fn)(const fatinspect_fatbin *fatbin, const void *data);

/* As fatinspect_walk_all() with some devices, but without the fatbins that `wants` refuses. */
bool fatinspect_walk_wanted(const fatinspect_file *file, const fatinspect_device *const *devices,
                            size_t device_count, unsigned flags, fatbin_filter_fn wants,
                            fatinspect_catalog_fn receive, void *data, fatinspect_error **error);
