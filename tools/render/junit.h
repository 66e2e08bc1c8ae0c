/* Writes JUnit XML, which CI systems read. */
#pragma once

#include "common/program.h"

enum junit_outcome {
    JUNIT_PASSED,
    JUNIT_FAILED,
    JUNIT_ERROR,
    JUNIT_SKIPPED,
    JUNIT_OUTCOME_COUNT
};

struct junit_case {
    const char *group, *name;
    enum junit_outcome outcome;
    const char *type, *message, *details; /* each may be NULL */
};

/* Cases are gathered first, because the counts come before them. */
struct junit {
    struct memory_stream properties, cases;
    size_t counts[JUNIT_OUTCOME_COUNT];
};

void junit_start(struct junit *junit);
void junit_add_property(struct junit *junit, const char *name, const char *value);
void junit_add(struct junit *junit, struct junit_case test);
/* Writes the report to `out`, and releases it. */
void junit_finish(struct junit *junit, const char *suite, FILE *out);
