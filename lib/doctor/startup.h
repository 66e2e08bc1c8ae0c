/* How a container starts: the variables that it ends up with, and the Python that it runs. */
#pragma once

#include "doctor/diagnosis.h"

struct startup {
    struct path python;  /* the command that it starts, or the one on its PATH; else empty */
    bool may_be_another; /* a condition or an unknown value decides which Python runs */
};

/* Sets the variables and the working folder of the diagnosis. */
bool fatinspect_follow_startup(struct diagnosis *diagnosis, struct startup *startup);
