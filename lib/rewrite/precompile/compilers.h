/* Finds the installed copies of ptxas and nvlink, and chooses one that can make a given cubin. */
#pragma once

#include "core/base/arena.h"
#include "core/base/array.h"
#include "core/target/release.h"

struct program {
    const char *path;
    unsigned release;     /* as a CUDA version */
    struct label version; /* such as "12.9.86" */
};

struct compiler {
    const struct program *ptxas, *nvlink; /* there is an nvlink only for a link */
};

/* With the first three set, all zero is ready. A kind of program is searched for when needed. */
struct compilers {
    fatinspect_run_fn run;
    void *run_data;
    const char *named; /* the one ptxas that the caller allows, or NULL */
    struct programs {
        ARRAY(struct program) list;
        bool was_searched;
    } ptxas, nvlink;
    struct arena arena;
};

enum {
    MINORS = 10
};

/* What one cubin asks of its compiler. */
struct demand {
    unsigned arch;
    unsigned least_release; /* that reads its sources */
    bool is_link;
    /* Of the GPUs that would choose it: the oldest driver that was named, if any was, */
    struct driver named_driver;
    /* and for the others, the oldest that runs the code now. They are by minor, and may be 0. */
    unsigned old_drivers[MINORS];
};

/* Fails if a ptxas was named, and is none. */
bool fatinspect_compilers_start(struct compilers *compilers, fatinspect_error **error);
/* If none fits, the error tells why, and how to get one. */
bool fatinspect_compiler_for(struct compilers *compilers, const struct demand *demand,
                             struct compiler *chosen, fatinspect_error **error);
void fatinspect_compilers_release(struct compilers *compilers);

/* From what `--version` prints. The release is 0 if that is not understood. */
struct program fatinspect_program_version(const char *output);
