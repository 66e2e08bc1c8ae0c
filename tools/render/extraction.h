/* The output of `extract`. */
#pragma once

#include "common/inputs.h"
#include "render/page.h"

/* What is extracted from one file of a scan. */
struct extracted_file {
    struct label stem;               /* that the names of its images start with */
    const fatinspect_image **images; /* that were selected */
    size_t image_count;
    size_t *sizes; /* of the first `saved_count` images, which went to files */
    size_t saved_count;
    fatinspect_error *error; /* what stopped it, or NULL */
};

/* The name of the file that one of its images goes to. */
struct label extracted_name(const struct extracted_file *file, size_t index);

/* `files` has an element for each file of the scan. */
void print_extraction(struct page *page, const fatinspect_scan *scan,
                      const struct extracted_file *files, const char *folder);
void write_extraction_json(FILE *out, const fatinspect_scan *scan,
                           const struct extracted_file *files, const char *folder);
