/* Prints the results of `smoke` as text, JSON and JUnit XML. */
#pragma once

#include "render/page.h"
#include "smoke/results.h"

/* The gaps of the answers must have their names; see run_name_gaps(). */
void print_runs(struct page *page, const struct run *runs, size_t count, bool passed);
void write_runs_json(FILE *out, const struct run *runs, size_t count, bool passed);
void write_runs_junit(FILE *out, const struct run *runs, size_t count);
