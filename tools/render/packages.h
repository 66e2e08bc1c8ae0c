/* The end of a summary: whether each package runs as a whole. */
#pragma once

#include "common/inputs.h"
#include "core/text/json.h"
#include "render/page.h"

struct package_result {
    const char *name;
    fatinspect_intent *intents; /* by GPU: the worst among its gaps */
};

/* `gpus` are those that were asked for or, with `are_all_known`, one of each known capability. */
struct package_results {
    const struct gpus *gpus;
    bool are_all_known;
    struct package_result *items;
    size_t count;
};

void print_packages(struct page *page, const struct package_results *results);
void json_packages(struct json *json, const struct package_results *results);
