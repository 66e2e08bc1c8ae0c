/* The folders that Python imports from, in its order, and what hides what among them. */
#pragma once

#include "doctor/diagnosis.h"

struct python {
    const char *version; /* such as "python3.11" */
    const char *venv;    /* the prefix of its virtualenv, or NULL */
    const char *base;    /* that of the interpreter itself; NULL if the virtualenv shuts it out */
};

/* Gathers all that this Python could import, but for packages that an earlier folder hides. */
bool fatinspect_gather_python_path(struct diagnosis *diagnosis, struct python python);
/* The same for one folder of packages, with what its .pth files add. */
bool fatinspect_gather_site(struct diagnosis *diagnosis, const char *folder);
