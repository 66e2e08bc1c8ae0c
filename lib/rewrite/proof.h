/* Verifies a rewritten binary: opens it again, and compares it with the original. */
#pragma once

#include "rewrite/selection.h"

/* Whether each device gets the same verdicts, from the same images. */
bool fatinspect_compare_verdicts(const struct rewrite_job *job, const fatinspect_file *old,
                                 const fatinspect_file *now, const struct selection *selection,
                                 bool *are_same, fatinspect_error **error);
/* Fails unless all images decode as they should, the host code is the same, and the method's own
 * promise holds. */
bool fatinspect_prove(const struct rewrite_job *job, const fatinspect_file *old,
                      const fatinspect_file *now, const struct selection *selection,
                      fatinspect_error **error);

/* ---- host_proof.c ---- */

/* The two have the same number of fatbins. */
bool fatinspect_prove_host(const fatinspect_file *old, const fatinspect_file *now,
                           const struct selection *selection, fatinspect_error **error);

/* Takes two words that differ, and their offset in the first source. Fails if they may not. */
typedef bool (*difference_fn)(uint64_t offset, uint64_t first, uint64_t second, void *data);

/* Compares two sources of one size, 8 bytes at a time. With no `excuse`, any difference counts. */
bool fatinspect_compare_sources(struct source first, struct source second, difference_fn excuse,
                                void *data, bool *are_same, fatinspect_error **error);
