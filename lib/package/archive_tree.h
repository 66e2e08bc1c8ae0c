/*
 * A tar or zip is read member by member, and a link or a record may come after its files. So these
 * are noted, and at the end they make a tree that is walked as a folder would be.
 */
#pragma once

#include "package/visit.h"

/* How much had been gathered when an archive was begun. */
struct archive_start {
    size_t files, notes;
};

static inline struct archive_start archive_start_of(const struct visit *archive)
{
    return (struct archive_start){archive->unpacked->files.count, archive->unpacked->notes.count};
}

bool fatinspect_note_member(const struct visit *member, struct member_note note,
                            fatinspect_error **error);
/* Reads a member that is a record of pip or conda, and notes it. */
bool fatinspect_note_record(const struct visit *member, struct stream *stream,
                            fatinspect_error **error);
/*
 * Closes the provisional files that are included under none of their names, and gives the others
 * their packages. It forgets the notes.
 */
bool fatinspect_finish_archive(const struct visit *archive, struct archive_start start,
                               fatinspect_error **error);
