/* Stands in for manifest.c in a build without Jansson. */
#include "tree/container/manifest.h"

bool fatinspect_read_manifests(struct container *container, const struct root *parts,
                               const char *folder, struct image_plans *plans,
                               fatinspect_error **error)
{
    (void)container, (void)parts, (void)folder, (void)plans;
    return FAIL(error, FATINSPECT_UNSUPPORTED,
                "this build does not read container images; unpack it, or build with Jansson");
}
