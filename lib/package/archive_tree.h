/*
 * Builds the tree of a tar or zip. Members are read in order, and a link or a package record may
 * come after the files that it names. So links and records are saved, and the finished tree is
 * walked like a folder.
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
