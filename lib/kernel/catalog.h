/* The kernels of one fatbin across its images: which are stubs, and which run on a device. */
#pragma once

#include "verdict/answer.h"

/* A flag of a walk for one device: other images give only names, and so show no stubs. */
enum {
    CHOSEN_IMAGE_ONLY = 1 << 30
};

struct reading {
    struct code code;
    fatinspect_error *error; /* what is wrong with the image */
    uint64_t counted;        /* its part of the catalog's `kept` */
    bool done, zstd_failed;
    bool listed; /* as opposed to read only for comparison */
};

struct device_answers {
    const struct load_plan *plan;
    fatinspect_answer fatbin;
    fatinspect_answer missing, unresolved, unlinked,
        large_parameters; /* shared by the kernels that fare so */
};

struct fatinspect_catalog {
    const fatinspect_fatbin *fatbin;
    struct reading *readings;         /* by image */
    struct device_answers *by_device; /* by device */
    size_t device_count;
    struct load_plan **own_plans; /* those that it frees, ended by NULL; or NULL */
    unsigned flags;
    bool complete;
    size_t unread_ptx;
    uint64_t kept; /* bytes in the readings */
    struct arena arena;
};

static inline bool has_large_parameters(const fatinspect_kernel *kernel)
{
    return kernel->properties[FATINSPECT_KERNEL_PARAMETER_SIZE] > SMALL_PARAMETERS;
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

/* Says which fatbins a walk reads. It is called on any thread. */
typedef bool (*fatbin_filter_fn)(const fatinspect_fatbin *fatbin, const void *data);

/*
 * As fatinspect_file_walk_kernels() for one device, but without the fatbins that `wants` refuses.
 */
bool fatinspect_walk_wanted(const fatinspect_file *file, const fatinspect_device *device,
                            unsigned flags, fatbin_filter_fn wants, fatinspect_catalog_fn receive,
                            void *data, fatinspect_error **error);
