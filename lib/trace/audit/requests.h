/* Records the libraries that a program asks the loader for, and the files that the loader finds. */
#pragma once

#include <link.h>

/* Records this program, with its folder and the variables that steer its searches. */
void note_program(char *const *arguments);
/* The loader makes these calls under its own lock, in this order, for each library. */
void note_request(const struct link_map *asker, const char *name);
void note_candidate(const char *path);
void note_opened(const struct link_map *library);
