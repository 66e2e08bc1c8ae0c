/*
 * A draft is a new file that is written beside its target, and gets the target's name only when it
 * is complete. If the file system allows it, the draft has no name until then, so a killed process
 * leaves nothing behind. The functions return 0, or an errno value.
 */
#pragma once

#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct draft {
    const char *target;
    int fd; /* for reading too */
    char path[PATH_MAX];
    bool has_name;
};

/* A new name in the folder of `target`. */
int fatinspect_draft_path(const char *target, char path[PATH_MAX]);
/* The number of the process that gave a draft this name; 0 for any other name. */
pid_t fatinspect_draft_maker(const char *name);
/* Call fatinspect_draft_drop() whatever this returns. */
int fatinspect_draft_open(struct draft *draft, const char *target, mode_t mode);
/* Closes the draft, under a name of its own. What follows then needs no room on the disk. */
int fatinspect_draft_finish(struct draft *draft);
int fatinspect_draft_rename(struct draft *draft, bool may_replace);
/* Deletes it, unless it was renamed. */
void fatinspect_draft_drop(struct draft *draft);

int fatinspect_write_all(int fd, const void *data, size_t size);
/* Has Ctrl-C and the like wait, until this thread sets the signal mask that it returns. */
sigset_t fatinspect_hold_signals(void);
