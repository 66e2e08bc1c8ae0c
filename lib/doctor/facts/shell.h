/* Reads a shell script to find how it changes environment variables. Nothing is run. */
#pragma once

#include "doctor/facts/shell_words.h"
#include "doctor/facts/variables.h"

enum {
    MOST_COMMANDS = 4096 /* in all scripts that one shell reads */
};

/* Release it with fatinspect_shell_release(). */
struct shell {
    struct contents *exported;
    /* Gets each other command. One that is not `certain` stands under a condition. */
    bool (*run)(struct shell *shell, const char *const *words, bool certain);
    fatinspect_error **error;
    struct contents unexported;
    struct contents doubtful; /* those that may have got another value */
    bool exports_all;
    bool may_change_any; /* variable, by a command that could not be followed */
    size_t commands;
};

bool fatinspect_shell_read(struct shell *shell, const char *script, bool certain);
/* Applies "NAME=VALUE" as `export` does. */
bool fatinspect_shell_export(struct shell *shell, const char *assignment, bool certain);
void fatinspect_shell_release(struct shell *shell);

static inline bool shell_doubts(const struct shell *shell, const char *name)
{
    return fatinspect_find_variable(&shell->doubtful, name) != NULL;
}
