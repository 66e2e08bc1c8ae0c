/* Parses the requirements of Python packages, as PEP 508 defines them. */
#pragma once

#include "package/version.h"

struct requirement {
    struct label name;  /* in the spelling of fatinspect_spell_package_name() */
    char range[128];    /* without spaces; empty if any version will do */
    enum truth applies; /* by its marker. It may hold if that depends on what is not known. */
    char extras[256];   /* that it asks for, in the same spelling and with commas between them */
    struct label extra; /* of the package that asks, if the marker names one; else empty */
    enum truth applies_with_extra;
};

/*
 * Reads such as "cupy[all] (>=13,<14); python_version >= '3.9'", for Linux and for `python`, which
 * is a version such as "3.11" or NULL. False if it is malformed.
 */
bool fatinspect_read_requirement(const char *text, const char *python,
                                 struct requirement *requirement);
/* The version of a range that is just "==VERSION"; else NULL. */
const char *fatinspect_pinned_version(const struct requirement *requirement);
/* In lower case, and with one hyphen for each run of "-", "_" and ".". */
void fatinspect_spell_package_name(char *name);
