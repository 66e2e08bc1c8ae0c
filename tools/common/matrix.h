/* The table of packages against GPUs. Each cell says whether that package works on that GPU. */
#pragma once

#include "common/inputs.h"

struct cell {
    const fatinspect_outcome *outcome;
    const fatinspect_finding *error; /* the worst that fails the gate there, or NULL */
};

struct matrix_row {
    const char *name;
    struct cell *cells; /* by GPU */
    bool is_file;
};

struct matrix {
    struct gpus asked; /* as the findings of a report count them */
    struct gpus gpus;
    bool is_judged;     /* the GPUs were asked for, so that to fail on one is bad */
    bool is_gate;       /* so a failure that no finding marks was accepted */
    bool owns_outcomes; /* or else a report does */
    bool leaves_out_arm;
    struct cell *whole; /* by GPU */
    struct matrix_row *rows;
    size_t row_count;
    size_t common_folder; /* the length of what the names of several rows all start with, or 0 */
    /* GPUs with the same results share a column. */
    size_t *first_gpus; /* by column */
    size_t *columns;    /* by GPU */
    size_t column_count;
};

enum {
    /* The GPUs are all known ones. Those with Arm hosts are left out if no file could run there. */
    OF_KNOWN_GPUS = 1 << 0,
    WITH_ERRORS = 1 << 1, /* of the report, which is a gate's */
    BY_FILE = 1 << 2,
    WITH_EXACT_DRIVERS = 1 << 3 /* it reads the toolkit of each chosen cubin */
};

/* It takes the outcomes from `report`, or else judges the scan. `report` may be NULL. */
struct matrix matrix_new(const fatinspect_scan *scan, struct gpus gpus,
                         const fatinspect_report *report, unsigned flags);
/* For the reports of a command: of the GPUs that it was given, or else of all known ones. */
struct matrix matrix_for_command(const struct args *args, const fatinspect_scan *scan,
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
    struct label text;
};

/* Such as "works after JIT". */
struct cell_words works_words(fatinspect_works works);
/* The same with the matrix's mood, and the code of the error that fails the gate there. */
struct cell_words cell_words(const struct matrix *matrix, size_t row, size_t column);
/* Such as "12 x A100@535, H100@550 and 3 more". It is not escaped. */
struct label column_title(const struct matrix *matrix, size_t column);
/* Such as "12 x A100@535"; or for a known GPU, its products. */
struct label machine_text(const struct matrix *matrix, size_t gpu);
