/* Prints the last part of the summary, which describes the files themselves. */
#pragma once

#include "common/file_result.h"
#include "render/answer_text.h"

/* Its path, format and toolkit, on two lines. */
void print_file_heading(struct page *page, const struct file_result *result);
/* Its bytes by target. The result needs its sizes. */
void print_file_targets(struct page *page, const struct file_result *result);
/* Why a file needs JIT or a link, or is not needed. Other answers have findings for that. */
void print_passing_answer(struct page *page, const fatinspect_answer *answer,
                          const fatinspect_device *device);

/*
 * A line for each of the largest files, or for `all`. `flags` are as for file_result_new(). Returns
 * whether the toolkits of all files are exact.
 */
bool print_file_table(struct page *page, const fatinspect_file *const *files, size_t count,
                      unsigned flags, bool all);
/* Accounts for the files of a scan that have no CUDA code. */
void print_other_files(struct page *page, const fatinspect_scan *scan, size_t with_code);
