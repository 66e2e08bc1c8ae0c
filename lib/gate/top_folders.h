/* A tarball's files lie in a folder with its version, which a baseline must outlive. */
#pragma once

#include "gate/baseline_file.h"

/*
 * Moves the lines about "foo-1.0/" to the scan's "foo-1.1/", where each side has only one such
 * folder of that name.
 */
bool fatinspect_baseline_follow_top_folders(struct baseline *baseline, const fatinspect_scan *scan,
                                            fatinspect_error **error);
