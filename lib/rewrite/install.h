/*
 * Moves rewritten files into place, and updates the package records that list them.
 *
 * New files wait as drafts (temporary files) until they are many times larger than their records.
 * That keeps the cost of rewriting the records small. The records are replaced first, and then the
 * files. If the run is killed in between, a record has the new hash of an old file. The next run
 * rewrites that file, and both are right again. The folder of each record is locked during the
 * update, so several runs can work at the same time.
 */
#pragma once

#include "rewrite/copy.h"

/* With `destination` set, all zero is empty. */
struct batch {
    const struct destination *destination;
    ARRAY(struct waiting_file *) files;
    ARRAY(struct held_record) records;
    uint64_t file_bytes, record_bytes;
    fatinspect_error *cause; /* one that ends the whole run */
    struct arena arena;
};

/* Writes and proves the new contents of a file, for `name` and its later hard links. */
bool fatinspect_batch_add(struct batch *batch, const struct name_on_disk *name,
                          const struct source *contents, fatinspect_error **error);
bool fatinspect_batch_is_due(const struct batch *batch);
/*
 * Gives the files their names, and empties the batch. In place, a file that cannot be replaced gets
 * that as its result, and the others go on.
 */
bool fatinspect_batch_commit(struct batch *batch, fatinspect_error **error);
/* Deletes the drafts that still wait, and leaves the batch empty. */
void fatinspect_batch_release(struct batch *batch);
