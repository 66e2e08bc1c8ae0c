/* The text for verdicts and gaps, which all commands share. */
#pragma once

#include "render/page.h"

void print_verdict(struct page *page, fatinspect_verdict verdict, int width);
/* For a file without CUDA code: "no GPU code", or whose GPUs it is for. */
struct label no_code_text(const fatinspect_file *file);
/* Prints "error", "warning" or "note" in a column of its own. */
void print_severity(struct page *page, fatinspect_severity severity);
/* Such as "no-image, intended". */
struct label reason_text(const fatinspect_answer *answer);
/* Prints a line with all kernels of a gap, if they are few. `gap` may be NULL. */
void print_short_list(struct page *page, const fatinspect_gap *gap, const char *indent);

/* Such as "layer 3 (RUN pip install torch)", on one line. Pass it through plain(). */
struct label layer_text(const fatinspect_layer *layer);
/* Prints ", from layer 3 (...)", or nothing for NULL. */
void print_from_layer(struct page *page, const fatinspect_layer *layer);
