/* The Python that a command leads to, found by reading what the shell and Python would run. */
#pragma once

#include "doctor/diagnosis.h"

enum python_kind {
    PYTHON_NOT_KNOWN,
    PYTHON_ENVIRONMENT, /* a virtualenv or a conda environment */
    PYTHON_INTERPRETER  /* one that shares its prefix with the rest of the system */
};

/* Follows links, shims and wrapper scripts, and sets `python` to the prefix or the interpreter. */
enum python_kind fatinspect_follow_python(const struct diagnosis *diagnosis, struct path *python);
/* Goes by the version of the prefix's interpreter, or else by each that it has packages for. */
bool fatinspect_gather_pythons(struct diagnosis *diagnosis, const char *prefix);
bool fatinspect_gather_interpreter(struct diagnosis *diagnosis, const char *python);
