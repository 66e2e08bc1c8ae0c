/*
 * Chooses and checks the output path. An output folder is filled under a temporary name, and gets
 * its real name when it is complete.
 */
#pragma once

#include "rewrite/copy.h"

struct output {
    struct path path;  /* as it will be called; empty unless there is an output */
    struct path draft; /* of a folder: beside `path`, or within it if that exists */
    bool exists;       /* of a folder */
    bool has_inputs_name;
    const char *input_name; /* of a file, without its folder */
};

/* Checks what the caller gave. For a file, it makes the folder that a final slash asks for. */
bool fatinspect_output_choose(const char *wanted, const char *input_as_given,
                              const struct name_on_disk *input, struct output *output,
                              fatinspect_error **error);
/*
 * For a file: fails unless what has its name is an earlier result. That is a file of the input's
 * kind which has the input's name, or was made from a file of that name. Anything else may have
 * been named by mistake, as in `-o *.so`.
 */
bool fatinspect_output_check_file(const struct rewrite_job *job, const struct output *output,
                                  const char *input, fatinspect_error **error);
/* For a file: lets a later run know it as a result of this input. */
void fatinspect_output_note_input(const struct output *output);
/* For a folder: gives it and those in it their modes, and puts it in its place. */
bool fatinspect_output_finish(const struct output *output, const struct destination *destination,
                              const struct tree *tree, fatinspect_error **error);
