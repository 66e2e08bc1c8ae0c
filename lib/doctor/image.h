/* A container that does not run: its files, its variables, and the Python that it starts. */
#pragma once

#include "doctor/diagnosis.h"

/* If `path` names a container image, a SquashFS or a SIF, makes that the root. */
bool fatinspect_open_image(struct diagnosis *diagnosis, const char *path);
/* Gathers the binaries under the root, which may also be a folder that an image was unpacked to. */
bool fatinspect_gather_container(struct diagnosis *diagnosis);
