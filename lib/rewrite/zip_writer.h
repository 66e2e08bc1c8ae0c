/*
 * Writes a copy of a zip file in which some members are replaced. libarchive is not used, because
 * it would compress all the other members again.
 */
#pragma once

#include "rewrite/job.h"
#include "tree/archive/zip_directory.h"

/* All zero leaves a member as it is. */
struct new_member {
    struct patchwork stored;
    uint64_t size;
    uint32_t crc;
    uint16_t method;
};

/* Stores `contents` by the member's old method or, failing that, deflated. */
bool fatinspect_zip_pack(struct workshop *shop, const struct zip_entry *old,
                         const struct patchwork *contents, struct new_member *member,
                         fatinspect_error **error);
/* `members` is in the order of the directory's entries. */
bool fatinspect_zip_write(const struct source *zip, const struct zip_directory *directory,
                          const struct new_member *members, struct patchwork *result,
                          fatinspect_error **error);
