/* The text for verdicts and gaps, which all commands share. */
#pragma once

#include "render/page.h"

void print_verdict(struct page *page, fatinspect_verdict verdict, int width);
/* Prints a line such as "On sm_90: 3 native, 1 jit", from counts by verdict. */
void print_verdict_counts(struct page *page, const fatinspect_device *device, const size_t *counts);
/* Names the first few gaps of a file's answer, and counts the rest. */
void print_gap_list(struct page *page, const fatinspect_answer *answer, const char *indent);
/* For a file without CUDA code: "no GPU code", or whose GPUs it is for. */
struct label no_code_text(const fatinspect_file *file);
/* Prints "error", "warning" or "note" in a column of its own. */
void print_severity(struct page *page, fatinspect_severity severity);
/* Such as "no-image, specialised". */
struct label reason_text(const fatinspect_answer *answer);
/* Its source file if it has just one, else its label. */
const char *gap_name(const fatinspect_gap *gap);
/* Prints a line with all kernels of a gap, if they are few. `gap` may be NULL. */
void print_short_list(struct page *page, const fatinspect_gap *gap, const char *indent);

enum {
    VERDICT_WIDTH = 10
};

struct marks_used {
    bool intended, undecided;
};

/* For a table: the verdict, with * or ? for its intent. */
void print_marked_verdict(struct page *page, fatinspect_verdict verdict, fatinspect_intent intent,
                          struct marks_used *used);
void print_mark_legend(struct page *page, struct marks_used used, const char *indent);

/* Such as "layer 3 (RUN pip install torch)", on one line. Pass it through plain(). */
struct label layer_text(const fatinspect_layer *layer);
/* Prints ", from layer 3 (...)", or nothing for NULL. */
void print_from_layer(struct page *page, const fatinspect_layer *layer);
