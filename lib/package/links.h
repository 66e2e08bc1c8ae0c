/* The members of a package that an include pattern selects through a link. */
#pragma once

#include "package/visit.h"

/* How much had been gathered when a package was begun. */
struct package_start {
    size_t files, links;
};

static inline struct package_start package_start_of(const struct visit *package)
{
    return (struct package_start){package->unpacked->files.count, package->unpacked->links.count};
}

/* Notes that a member is a link. */
bool fatinspect_links_add(const struct visit *member, const char *target, fatinspect_error **error);
/*
 * Closes the provisional members that no included link leads to, warns of such a link that leads to
 * no binary, and forgets the links.
 */
bool fatinspect_links_keep_included(const struct visit *package, struct package_start start,
                                    fatinspect_error **error);
