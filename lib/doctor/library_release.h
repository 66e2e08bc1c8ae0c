/* The releases of NVIDIA's libraries: which one is installed, and how to get another. */
#pragma once

#include "doctor/diagnosis.h"

struct release {
    unsigned parts[3];
    struct label text; /* such as " 2.18.1", with the space; empty if it is not known */
};

/* From a name such as "libnccl.so.2.7.8", or else from the version of NVIDIA's own wheel. */
struct release fatinspect_release_of(const struct diagnosis *diagnosis,
                                     const struct binary *binary);
/* The number after ".so." in a name; 0 if there is none. */
unsigned fatinspect_soname_major(const char *name);
/* What to ask pip for, to get a library for this CUDA major. Empty unless we are sure of it. */
struct label fatinspect_wheel_for(const char *soname, unsigned cuda_major);
/* Such as "`pip install x==1`, as torch 2.7.0 asks", if another package wants another version. */
struct words fatinspect_command_to_restore(const struct package *package);
