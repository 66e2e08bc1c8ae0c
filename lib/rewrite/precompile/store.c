#include "rewrite/precompile/store.h"

#include "core/base/text.h"
#include "core/io/spool.h"
#include "rewrite/leftovers.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

struct cubin_store fatinspect_store_for(const char *input)
{
    return (struct cubin_store){fatinspect_path("%s/fatinspect-precompile-%u-%016" PRIx64,
                                                fatinspect_temporary_folder(), (unsigned)geteuid(),
                                                fatinspect_hash(input, strlen(input))),
                                -1};
}

/* Another run may remove the folder until we hold its lock. */
bool fatinspect_store_open(struct cubin_store *store, fatinspect_error **error)
{
    const char *path = store->path.s;
    struct stat status = {0};
    while (!status.st_nlink) {
        if (store->lock >= 0)
            close(store->lock);
        store->lock = -1;
        if ((mkdir(path, 0700) != 0 && errno != EEXIST) ||
            (store->lock = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) < 0 ||
            fstat(store->lock, &status) != 0)
            return FAIL_ERRNO(error, FATINSPECT_UNWRITABLE,
                              "cannot make the folder %s (set TMPDIR to use another place)", path);
        /* Whoever can write there could put any code into the result. */
        if (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH))) {
            close(store->lock);
            store->lock = -1;
            return FAIL(error, FATINSPECT_UNWRITABLE,
                        "other users can change %s; delete it, or point TMPDIR elsewhere", path);
        }
        flock(store->lock, LOCK_SH);
        fstat(store->lock, &status);
    }
    return true;
}

bool fatinspect_store_close(struct cubin_store *store, bool is_done)
{
    if (store->lock < 0)
        return false;
    bool is_last = flock(store->lock, LOCK_EX | LOCK_NB) == 0;
    if (is_last && is_done)
        fatinspect_remove_all(store->path.s);
    bool is_kept = !is_done && !(is_last && rmdir(store->path.s) == 0);
    close(store->lock);
    store->lock = -1;
    return is_kept;
}
