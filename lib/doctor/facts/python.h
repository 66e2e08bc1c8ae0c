/* Finds the Python that a command would start. It reads scripts and settings, and runs nothing. */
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

/* ---- python_path.c ---- */

struct python {
    const char *version; /* such as "python3.11" */
    const char *venv;    /* the prefix of its virtualenv, or NULL */
    const char *base;    /* that of the interpreter itself; NULL if the virtualenv shuts it out */
};

/* Gathers all that this Python could import, except packages that an earlier folder hides. */
bool fatinspect_gather_python_path(struct diagnosis *diagnosis, struct python python);
/* The same for one folder of packages, with what its .pth files add. */
bool fatinspect_gather_site(struct diagnosis *diagnosis, const char *folder);

/* The module in a line of a .pth file such as "import finder; finder.install()"; else empty. */
struct path fatinspect_imported_module(const char *line);
/* The next absolute path in quotes in Python source. False after the last. */
bool fatinspect_next_quoted_path(const char **source, struct path *path);
