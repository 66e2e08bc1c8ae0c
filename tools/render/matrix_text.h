/* Prints which GPUs the inputs work on, as text. common/matrix.h has the data. */
#pragma once

#include "common/headlines.h"
#include "render/page.h"

/* Named GPUs get a line such as "On T4, A100: works, from driver 525"; known ones get a table. */
void print_headlines(struct page *page, const struct matrix *matrix);
/* The rows with a column for each group of machines, for a fleet. */
void print_matrix(struct page *page, const struct matrix *matrix);
/* The rows in words, with equal ones folded. Unless `all`, only the first few. */
void print_rows(struct page *page, const struct matrix *matrix, bool all);
void print_mood(struct page *page, enum mood mood, const char *text, int width);
