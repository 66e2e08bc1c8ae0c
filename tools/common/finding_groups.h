/* Groups the findings of a report by their message, or by their file. */
#pragma once

#include "common/label.h"

/* For people: findings that say the same of several GPUs count as one. */
struct finding_group {
    const fatinspect_finding *first;
    struct label subjects; /* such as "sm_75, sm_80"; not escaped */
};

/* free(items) releases it. */
struct finding_groups {
    struct finding_group *items;
    size_t count;
};

/* In the order of their first findings. */
struct finding_groups finding_groups_of(const fatinspect_report *report);
bool finding_fails(const fatinspect_finding *finding);
/* Such as "NCCL, 88 kernels", or "". */
struct label kernels_text(const fatinspect_finding *finding);
/* Such as "gemm.cu, scan.cu and 3 more", or "". */
struct label sources_text(const fatinspect_finding *finding);
bool message_names_sources(const fatinspect_finding *finding);
/* Whether it is an intended gap that the policy does not deny. */
bool is_intended_note(const fatinspect_finding *finding);

bool has_finding(const fatinspect_report *report, const char *code);

/* Finds the findings on a file without a search of the whole report. free(items) releases it. */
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
