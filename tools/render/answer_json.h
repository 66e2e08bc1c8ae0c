/* The JSON for errors, devices and answers, which all commands share. */
#pragma once

#include "common/inputs.h"
#include "core/text/json.h"

/* These write members into an object that is open. */
void json_device(struct json *json, const fatinspect_device *device);
/* "status" and "error". `late_error` is trouble found after the file was opened, or NULL. */
void json_status(struct json *json, const fatinspect_file *file,
                 const fatinspect_error *late_error);
/* "gpu", "verdict", "reason" and "cuda_error". `answer` is NULL after a failure. */
void json_verdict(struct json *json, const fatinspect_answer *answer,
                  const fatinspect_device *device);
void json_gap(struct json *json, const fatinspect_gap *gap);

/* These write whole members. */
void json_gpus(struct json *json, const struct gpus *gpus);
/* An array of the words of `text`; see split_words(). */
void json_words(struct json *json, const char *key, const char *text);
/* What the scan passed over. */
void json_scan_notes(struct json *json, const fatinspect_scan *scan);
/* Both are null where there is no gap. */
void json_intent(struct json *json, fatinspect_intent intent, fatinspect_evidence evidence);
/* Adds nothing for NULL. */
void json_layer(struct json *json, const char *key, const fatinspect_layer *layer);
