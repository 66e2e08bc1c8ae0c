/*
 * Detects names that would stall libiberty's demangler. The demangler can be stopped only while it
 * writes, and a crafted name can keep it busy without writing. Every name here must start with
 * "_Z".
 */
#pragma once

#include <stdbool.h>

/*
 * To expand a parameter pack, the demangler first walks its pattern in silence. This copies the
 * name with each such operator changed for a plain one of the same shape, so that the output of the
 * copy measures that walk. False if the name has none.
 */
bool fatinspect_name_without_packs(const char *name, char *copy);

/*
 * Whether it might take exponential time, or too much stack, in a way that the copy does not show.
 */
bool fatinspect_name_may_stall(const char *name);
