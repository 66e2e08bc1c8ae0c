#include "rewrite/leftovers.h"

#include "core/base/text.h"
#include "core/io/draft.h"
#include "tree/root.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MOST_OPEN_FOLDERS = 16
};

static int open_folder(const char *path)
{
    return open(*path ? path : "/", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int fatinspect_claim_folder(const char *folder)
{
    int fd = open_folder(folder);
    struct flock claim = {.l_type = F_RDLCK, .l_start = getpid(), .l_len = 1};
    if (fd >= 0)
        fcntl(fd, F_OFD_SETLK, &claim);
    return fd;
}

static bool is_claimed(const char *folder, pid_t maker)
{
    int fd = open_folder(folder);
    struct flock test = {.l_type = F_WRLCK, .l_start = maker, .l_len = 1};
    bool is_locked = fd >= 0 && fcntl(fd, F_OFD_GETLK, &test) == 0 && test.l_type != F_UNLCK;
    if (fd >= 0)
        close(fd);
    return is_locked;
}

static int unlock_folder(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)kind, (void)place;
    if (S_ISDIR(status->st_mode))
        chmod(path, 0700);
    return 0;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void fatinspect_remove_all(const char *path)
{
    nftw(path, unlock_folder, MOST_OPEN_FOLDERS, FTW_PHYS | FTW_MOUNT);
    nftw(path, remove_one, MOST_OPEN_FOLDERS, FTW_PHYS | FTW_MOUNT | FTW_DEPTH);
}

void fatinspect_remove_if_left_over(const char *path)
{
    pid_t maker = fatinspect_draft_maker(base_name(path));
    struct stat status;
    if (!maker || lstat(path, &status) != 0)
        return;
    for (struct path above = fatinspect_path("%s", path); *above.s;) {
        above = fatinspect_path_folder(above.s);
        if (is_claimed(above.s, maker))
            return;
    }
    if (!S_ISDIR(status.st_mode))
        unlink(path);
    else if (status.st_uid == geteuid()) /* another user could swap its parts for links */
        fatinspect_remove_all(path);
}

bool fatinspect_remove_leftovers(const char *folder, fatinspect_error **error)
{
    struct folder listed = {0};
    bool ok = fatinspect_root_list(OUR_ROOT, *folder ? folder : "/", &listed, error);
    FOR_EACH (entry, listed.entries)
        if (fatinspect_draft_maker(entry->name))
            fatinspect_remove_if_left_over(fatinspect_path("%s/%s", folder, entry->name).s);
    fatinspect_folder_release(&listed);
    return ok;
}
