/* The results of the runs as text, JSON and JUnit XML. */
#pragma once

#include "smoke/results.h"

extern const char what_a_pass_means[];

void print_run(const struct run *run);
/* Writes the run as an object in an array. */
void json_run(const struct run *run);
void write_junit(const struct run *runs, size_t count, FILE *out);

/* Such as "none (no-image)". */
struct label prediction_text(struct prediction predicted);
/* Such as "loaded, then error 912, ...". */
struct label kernel_text(const struct message *kernel);
/* What became of a fatbin as a whole. */
struct label fatbin_text(const struct run *run, const struct fatbin_result *result);
