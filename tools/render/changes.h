/* Ranks and prints the kernels whose machine code differs between the two sides of a `diff`. */
#pragma once

#include "core/text/json.h"
#include "render/page.h"

/* The most important change of each kernel, with the most important first. Free `items`. */
struct ranked_changes {
    struct ranked_change {
        const fatinspect_change *change;
        size_t index;        /* of the kernel's first change in the report */
        size_t target_count; /* how many changes the kernel has */
    } * items;
    size_t count;
};

struct ranked_changes rank_changes(const fatinspect_report *report);
/* Such as "sm_80", "sm_80 to sm_86" or "sm_80 (+2)". */
struct label change_targets_text(const struct ranked_change *ranked);
/* Such as "registers 64 to 72, largest block 1024 to 896". */
struct label change_text(const fatinspect_change *change);
/* Such as "GPU code: 1.2 MB to 1.3 MB (+100 kB, +8.3%)". */
struct label total_size_text(const fatinspect_report *report);

/* Shows the first `top`, or all if that is 0. */
void print_changes(struct page *page, const fatinspect_report *report, size_t top);
/* Writes the members "old_stored_size", "new_stored_size" and "changes". */
void json_changes(struct json *json, const fatinspect_report *report);
