/* For people: findings that say the same of several GPUs count as one. */
#pragma once

#include "common/label.h"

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

bool has_finding(const fatinspect_report *report, const char *code);
