/* Recognises a container image among other folders and tars. */
#pragma once

#include "tree/root.h"

/* Whether a file of this name can show that its folder is an image. */
bool fatinspect_may_mark_image(const char *name);
/* Whether it does. `start` has a NUL after it. */
bool fatinspect_marks_image(const char *name, struct bytes start);
bool fatinspect_is_image_folder(const struct root *root, const char *folder);
/* Reads the headers of an uncompressed tar, as far as they are sound. */
bool fatinspect_tar_holds_image(const struct source *tar, const fatinspect_options *limits,
                                bool *does, fatinspect_error **error);
/* A guess from the first bytes of a tar, for one that cannot be read twice. */
bool fatinspect_tar_starts_as_image(struct bytes start);
