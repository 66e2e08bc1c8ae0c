/* Collects the binaries in one input of a scan, including those in nested archives. */
#pragma once

#include "package/visit.h"

/* Fails only when memory runs out or the caller stops it; any other trouble is added as a file
 * with an error. */
bool fatinspect_unpack(struct unpacker *unpacker, struct unpacked *unpacked, struct place place,
                       const struct source *source, fatinspect_error **error);
/* The same for a folder that holds the parts of a container image. */
bool fatinspect_unpack_image_folder(struct unpacker *unpacker, struct unpacked *unpacked,
                                    struct place place, const char *folder,
                                    fatinspect_error **error);
