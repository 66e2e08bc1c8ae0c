/* Where the result goes. A folder is filled under a name of its own, and renamed when it is whole.
 */
#pragma once

#include "slim/install.h"

struct output {
    struct path path;  /* as it will be called; empty unless there is an output */
    struct path draft; /* of a folder */
};

/* Checks what the caller gave. For a file, it makes the folder that a final slash asks for. */
bool fatinspect_output_choose(const char *wanted, const char *input_as_given,
                              const struct name_on_disk *input, struct output *output,
                              fatinspect_error **error);
/* For a folder: gives it and those in it their modes, and then its name. */
bool fatinspect_output_finish(const struct output *output, const struct destination *destination,
                              const struct tree *tree, fatinspect_error **error);
/* For a folder: removes what was made of it. */
void fatinspect_output_discard(const struct destination *destination, const struct tree *tree);
