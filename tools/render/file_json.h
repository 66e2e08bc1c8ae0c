/* Writes files, fatbins and kernels as JSON, for the summary, `list`, `kernels` and `check`. */
#pragma once

#include "common/file_result.h"
#include "common/kernel_filter.h"
#include "render/answer_json.h"

enum {
    WITH_JSON_FACTS = WITH_TOOLKIT | WITH_ORIGINS /* what these need of a file's result */
};

/* Starts the output, up to the opening of "files". */
void json_files_start(struct json *json, FILE *out, const struct gpus *gpus);
void json_file(struct json *json, const struct file_result *result);
/* Closes "files", and adds what the scan passed over. The top object stays open. */
void json_files_end(struct json *json, const fatinspect_scan *scan);

/* The three steps of json_file(). With a catalog, images list the kernels that pass `filter`. */
void json_file_begin(struct json *json, const struct file_result *result);
void json_fatbin(struct json *json, const struct file_result *result,
                 const fatinspect_fatbin *fatbin, const fatinspect_catalog *catalog,
                 const struct kernel_filter *filter);
void json_file_end(struct json *json, const struct file_result *result);
