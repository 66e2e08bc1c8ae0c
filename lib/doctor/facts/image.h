/*
 * Examines a container image without running it: its files, its environment variables, and the
 * Python that it starts.
 */
#pragma once

#include "doctor/diagnosis.h"

/* If `path` names a container image, a SquashFS or a SIF, makes that the root. */
bool fatinspect_open_image(struct diagnosis *diagnosis, const char *path);
/* Gathers the binaries under the root, which may also be a folder that an image was unpacked to. */
bool fatinspect_gather_container(struct diagnosis *diagnosis);

/* ---- startup.c ---- */

struct startup {
    struct path python;  /* the command that it starts, or the one on its PATH; else empty */
    bool may_be_another; /* a condition or an unknown value decides which Python runs */
};

/* Sets the variables and the working folder of the diagnosis. */
bool fatinspect_follow_startup(struct diagnosis *diagnosis, struct startup *startup);
