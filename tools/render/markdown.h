/* A check or diff as Markdown for a pull request. It always fits into one comment on GitHub. */
#pragma once

#include "common/matrix.h"

/* `command` is such as "check". */
void write_markdown(FILE *out, const char *command, const fatinspect_report *report,
                    const struct matrix *matrix);
