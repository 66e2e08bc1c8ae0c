/*
 * Reads the file in conda-meta that describes one package. Jansson parses it, and is loaded when
 * first needed.
 */
#pragma once

#include "core/base/bytes.h"
#include "fatinspect.h"

bool fatinspect_can_read_conda_records(fatinspect_error **error);

typedef void (*conda_file_fn)(const char *path, void *data);

/* Hands over each path in the record's first list of files. Fails if the JSON up to there is
 * corrupt. */
bool fatinspect_conda_record_read(struct bytes record, conda_file_fn receive, void *data,
                                  fatinspect_error **error);
