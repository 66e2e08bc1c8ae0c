/* The hash and size that a record in conda-meta gives for an installed file. */
#pragma once

#include "slim/python_record.h"

/* As fatinspect_record_update(). The hash of the file as it was packaged stays. */
bool fatinspect_conda_record_update(struct bytes *record, const char *path,
                                    const struct digest *digest, struct arena *arena,
                                    fatinspect_error **error);
