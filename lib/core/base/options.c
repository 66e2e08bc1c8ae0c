#include "core/base/options.h"

#include "core/base/array.h"
#include "core/base/error.h"

#include <string.h>

#define KIB UINT64_C(1024)
#define GIB (KIB * KIB * KIB)

enum {
    LARGEST_STRUCT = 4096,
    MOST_JOBS = 256
};

const char *fatinspect_version(void)
{
    return PROJECT_VERSION;
}

bool fatinspect_sized_copy(void *ours, size_t our_size, const void *theirs, const char *type,
                           fatinspect_error **error)
{
    memset(ours, 0, our_size);
    if (!theirs)
        return true;
    size_t size = *(const size_t *)theirs;
    if (size < sizeof size || size > LARGEST_STRUCT)
        return FAIL(error, FATINSPECT_INVALID_ARGUMENT, "set %s.size to its sizeof", type);
    for (size_t i = our_size; i < size; i++)
        if (((const char *)theirs)[i])
            return FAIL(error, FATINSPECT_INVALID_ARGUMENT,
                        "%s sets a field that libfatinspect %s does not know", type,
                        PROJECT_VERSION);
    memcpy(ours, theirs, MIN(size, our_size));
    return true;
}

bool fatinspect_flags_check(unsigned flags, unsigned known, fatinspect_error **error)
{
    return !(flags & ~known) || FAIL(error, FATINSPECT_INVALID_ARGUMENT,
                                     "flags %#x have no meaning here", flags & ~known);
}

static void default_to(uint64_t *limit, uint64_t value)
{
    if (!*limit)
        *limit = value;
}

bool fatinspect_options_resolve(fatinspect_options *options, const fatinspect_options *theirs,
                                fatinspect_error **error)
{
    unsigned known = FATINSPECT_CHECK_RECORDS | FATINSPECT_SKIP_EMBEDDED |
                     FATINSPECT_SKIP_PACKAGES | FATINSPECT_SEARCH_COMPRESSED |
                     FATINSPECT_READ_HIDDEN | FATINSPECT_PREFER_ARM;
    if (!fatinspect_sized_copy(options, sizeof *options, theirs, "fatinspect_options", error) ||
        !fatinspect_flags_check(options->flags, known, error))
        return false;
    options->size = sizeof *options;
    options->jobs = options->jobs ? MIN(options->jobs, (uint32_t)MOST_JOBS) : 1;
    default_to(&options->max_image_size, GIB);
    default_to(&options->max_total_size, 256 * GIB);
    default_to(&options->max_member_size, 16 * GIB);
    default_to(&options->max_entries, 2000000);
    default_to(&options->max_depth, 8);
    default_to(&options->max_name_length, 64 * KIB);
    default_to(&options->max_demangled_size, 256 * KIB);
    options->max_image_size = MIN(options->max_image_size, SIZE_MAX / 2);
    options->max_demangled_size = MIN(options->max_demangled_size, GIB); /* it sizes a buffer */
    return true;
}
