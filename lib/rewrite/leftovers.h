/*
 * Deletes the drafts (temporary files) that a killed run left behind. A live run holds a read lock
 * on a folder above its drafts, at the byte whose offset is its process ID. The kernel releases
 * that lock when the run ends.
 */
#pragma once

#include "core/base/error.h"

/* Protects our drafts in a folder and below it, until the result is closed. -1 on failure. */
int fatinspect_claim_folder(const char *folder);
/* Deletes a draft, which may be a folder, unless its maker is still at work. */
void fatinspect_remove_if_left_over(const char *path);
/* Does that for each draft in a folder. Call it before claiming the folder. */
bool fatinspect_remove_leftovers(const char *folder, fatinspect_error **error);
/* Deletes a file, or a folder with all that is in it. */
void fatinspect_remove_all(const char *path);
