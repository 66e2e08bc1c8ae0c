/* The matrix as text. */
#pragma once

#include "common/matrix.h"
#include "render/page.h"

void print_matrix(struct page *page, const struct matrix *matrix);
