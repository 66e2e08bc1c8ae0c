/* The rules of a first policy file, which excuse what a build does today. */
#pragma once

#include "gate/settings/survey.h"

#include <stdio.h>

/* It sorts the exceptions of the survey. */
void fatinspect_write_first_rules(FILE *out, struct build_survey *survey);
