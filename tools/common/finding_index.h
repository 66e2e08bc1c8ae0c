/* Finding the findings on a file, without going through the whole report for each. */
#pragma once

#include <fatinspect.h>

/* free(items) releases it. */
struct finding_index {
    const fatinspect_finding **items;
    size_t count;
};

/* Of the findings that are `wanted`. */
struct finding_index finding_index_of(const fatinspect_report *report,
                                      bool (*wanted)(const fatinspect_finding *finding));
/* One of them that is about `file`, or NULL. */
const fatinspect_finding *finding_on(const struct finding_index *index,
                                     const fatinspect_file *file);
