/* Writes the JSON that says whether the inputs and their packages work on each GPU. */
#pragma once

#include "common/matrix.h"
#include "core/text/json.h"

/* Writes the members "works", "works_from_cuda" and "works_from_driver". */
void json_works(struct json *json, fatinspect_works works, unsigned cuda_version);
/*
 * Writes the members "works" and "verdicts". `outcomes` has one for each of `gpus`.
 * "works" is null unless those were asked for.
 */
void json_whole_outcomes(struct json *json, const struct gpus *gpus, bool is_judged,
                         const fatinspect_outcome *const *outcomes);
/* The same, and "packages". */
void json_outcomes(struct json *json, const struct gpus *gpus, bool is_judged,
                   const fatinspect_outcome *const *outcomes);
/* The same for the devices of a check or a diagnosis. */
void json_report_outcomes(struct json *json, const struct gpus *gpus,
                          const fatinspect_report *report);
