/* The JSON for errors, devices and answers, which all commands share. */
#pragma once

#include "common/inputs.h"
#include "common/json.h"

/* These write members into an object that is open. */
void json_device(const fatinspect_device *device);
/* "status" and "error". `later` is trouble found after the file was opened, or NULL. */
void json_status(const fatinspect_file *file, const fatinspect_error *later);
/* "gpu", "verdict", "reason" and "cuda_error". */
void json_verdict(const fatinspect_answer *answer, const fatinspect_device *device);
void json_gap(const fatinspect_gap *gap);

/* These write whole members. */
void json_gpus(const struct gpus *gpus);
/* What the scan passed over. */
void json_scan_notes(const fatinspect_scan *scan);
