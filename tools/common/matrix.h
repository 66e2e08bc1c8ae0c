/* Packages or files against machines. Machines that fare alike share a column. */
#pragma once

#include "common/inputs.h"

/* The worst comes last. */
enum fitness {
    RUNS_NATIVELY,
    RUNS_BY_JIT,
    HAS_INTENDED_GAPS,
    MAY_FAIL_THERE,
    FAILS_THERE
};

struct cell {
    enum fitness fitness; /* the worst of its files */
    bool has_running_code;
    const char *error; /* the code of a finding that fails the gate there, or NULL */
};

struct matrix_row {
    const char *name;
    struct cell *cells; /* by GPU */
};

struct matrix {
    struct gpus gpus;
    bool is_judged; /* the GPUs were asked for, so that to fail on one is bad */
    bool is_gate;   /* so a failure that no finding marks was accepted */
    struct matrix_row *rows;
    size_t row_count;
    size_t common_folder; /* the length of what the names of several rows all start with, or 0 */
    size_t *first_gpus;   /* by column */
    size_t *columns;      /* by GPU */
    size_t column_count;
};

/* With no GPUs, it has all known ones. `report` is that of a check or diff, or NULL. */
struct matrix matrix_new(const struct args *args, const fatinspect_scan *scan,
                         const struct gpus *gpus, const fatinspect_report *report);
void matrix_release(struct matrix *matrix);

enum mood {
    MOOD_GOOD,
    MOOD_NEUTRAL,
    MOOD_CAUTION,
    MOOD_BAD
};

struct cell_words {
    enum mood mood;
    const char *text;
};

struct cell_words cell_words(const struct matrix *matrix, size_t row, size_t column);
/* Says what "runs*" means; NULL if no cell has it. */
const char *matrix_footnote(const struct matrix *matrix);
/* Such as "12 x A100@535, H100@550 and 3 more". It is not escaped. */
struct label column_title(const struct matrix *matrix, size_t column);
/* Such as "12 x A100@535". */
struct label machine_text(const fatinspect_device *device);
