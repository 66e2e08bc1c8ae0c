/* The hash and size that conda has for each file: in conda-meta, or in a package's paths.json. */
#pragma once

#include "rewrite/python_record.h"

/* As fatinspect_python_record_update(). In conda-meta, the hash of the packaged file stays. */
bool fatinspect_conda_record_update(struct bytes record, digest_fn digest_of, void *data,
                                    struct arena *arena, struct bytes *updated,
                                    fatinspect_error **error);
