/* Holding a slimmed binary, as it was opened anew, against the original. */
#pragma once

#include "rewrite/selection.h"

/* Whether each device gets the same verdicts, from the same images. */
bool fatinspect_compare_verdicts(const struct slim_job *job, const fatinspect_file *old,
                                 const fatinspect_file *slimmed, const struct selection *selection,
                                 bool *are_same, fatinspect_error **error);
/* Fails unless they do, all images decode as before, and the host code is the same. */
bool fatinspect_prove(const struct slim_job *job, const fatinspect_file *old,
                      const fatinspect_file *slimmed, const struct selection *selection,
                      fatinspect_error **error);
