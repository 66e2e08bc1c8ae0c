/* Examines a running process by reading /proc. The process is not stopped or traced. */
#include "doctor/diagnosis.h"

#include <errno.h>
#include <stdlib.h>

#define DELETED " (deleted)"

static struct path proc_path(const struct diagnosis *diagnosis, const char *name)
{
    return fatinspect_path("/proc/%llu/%s", (unsigned long long)diagnosis->request.pid, name);
}

static bool read_proc(struct diagnosis *diagnosis, const char *name, struct contents *contents)
{
    unsigned long long pid = diagnosis->request.pid;
    if (!fatinspect_root_read(OUR_ROOT, proc_path(diagnosis, name).s, contents, diagnosis->error))
        return false;
    if (contents->failure == ENOENT || contents->failure == ESRCH)
        return FAIL(diagnosis->error, FATINSPECT_UNREADABLE, "there is no process %llu", pid);
    errno = contents->failure;
    return contents->data ||
           FAIL_ERRNO(diagnosis->error, FATINSPECT_UNREADABLE,
                      "process %llu: only its owner or root can examine it: cannot read %s", pid,
                      proc_path(diagnosis, name).s);
}

static bool shares_our_mounts(const struct diagnosis *diagnosis)
{
    struct path theirs = fatinspect_root_follow(OUR_ROOT, proc_path(diagnosis, "ns/mnt").s);
    struct path ours = fatinspect_root_follow(OUR_ROOT, "/proc/self/ns/mnt");
    return equal(base_name(theirs.s), base_name(ours.s));
}

/* /proc gives the paths of a process under chroot() with its root in front. */
static const char *within(const char *root, const char *path)
{
    size_t length = strlen(root);
    return length > 1 && starts_with(path, root) && strchr("/", path[length]) ? path + length
                                                                              : path;
}

static bool report_unseen(struct diagnosis *diagnosis, const char *path)
{
    struct finding_details details = {
        "replaced", .path = fatinspect_diagnosis_shown(diagnosis, path),
        .remedy = "Restart the process, and examine it again.", .symptoms = SYMPTOM_WRONG_LIBRARY};
    diagnosis->unread++;
    return fatinspect_diagnosis_add_finding(
        diagnosis, details,
        "This file was deleted or replaced, but the process still uses the old copy. Only root can "
        "read the old copy, so it was not checked.");
}

static bool report_if_replaced(struct diagnosis *diagnosis, const struct binary *binary)
{
    struct finding_details details = {"replaced", .binary = binary,
                                      .remedy = "Restart the process to use what is installed now.",
                                      .symptoms = SYMPTOM_WRONG_LIBRARY};
    bool matters = has_gpu_code(binary) || is_nvidia_library(binary) ||
                   starts_with(base_name(binary->path), "libcuda.");
    return !binary->deleted || !matters ||
           fatinspect_diagnosis_add_finding(diagnosis, details,
                                            "This file was deleted or replaced, but the process "
                                            "still uses the old copy. The old copy was checked.");
}

bool fatinspect_report_replaced(struct diagnosis *diagnosis)
{
    FOR_EACH (binary, diagnosis->binaries)
        if (!report_if_replaced(diagnosis, *binary))
            return false;
    return true;
}

/* Temporary libraries come and go; those of an installation are worth a word. */
static bool add_deleted(struct diagnosis *diagnosis, const char *range, const char *path)
{
    char *end;
    unsigned long long first = strtoull(range, &end, 16);
    unsigned long long last = strtoull(end + (*end == '-'), NULL, 16);
    struct path source =
        proc_path(diagnosis, fatinspect_path("map_files/%llx-%llx", first, last).s);
    if (!fatinspect_elf_machine(OUR_ROOT, source.s)) {
        bool matters = strstr(path, "-packages/") || starts_with(base_name(path), "libcuda.") ||
                       fatinspect_cuda_library(base_name(path)) ||
                       fatinspect_root_has(diagnosis->root, "", path);
        return !matters || report_unseen(diagnosis, path);
    }
    return fatinspect_gather_installed(diagnosis, path, source.s);
}

static bool add_mapped(struct diagnosis *diagnosis, const char *range, const char *path)
{
    if (starts_with(path, "/dev/") || starts_with(path, "/memfd:"))
        return true;
    if (ends_with(path, DELETED))
        return add_deleted(diagnosis, range,
                           fatinspect_path("%.*s", (int)(strlen(path) - strlen(DELETED)), path).s);
    if (!fatinspect_root_has(diagnosis->root, "", path))
        return fatinspect_diagnosis_unreadable(diagnosis, path, errno);
    return fatinspect_gather_installed(diagnosis, path, NULL);
}

/* A line reads "7f00-7f10 r-xp 00000000 fd:01 1234   /usr/lib/libfoo.so". */
static bool add_mappings(struct diagnosis *diagnosis, char *maps, const char *root)
{
    const char *previous = "";
    for (const char *line; (line = fatinspect_next_line(&maps));) {
        const char *rights = strchrnul(line, ' ');
        const char *path = strchr(line, '/');
        bool is_code = strnlen(rights, 4) == 4 && rights[3] == 'x';
        /* A library may hold GPU code and no host code. */
        if (!path || !(is_code || strstr(base_name(path), ".so")) || equal(path, previous))
            continue;
        previous = path;
        if (!add_mapped(diagnosis, line, within(root, path)))
            return false;
    }
    return *previous || FAIL(diagnosis->error, FATINSPECT_UNREADABLE,
                             "process %llu has ended, or has no program in its memory",
                             (unsigned long long)diagnosis->request.pid);
}

bool fatinspect_examine_process(struct diagnosis *diagnosis)
{
    struct path root = fatinspect_root_follow(OUR_ROOT, proc_path(diagnosis, "root").s);
    struct path folder = fatinspect_root_follow(OUR_ROOT, proc_path(diagnosis, "cwd").s);
    struct path program = fatinspect_root_follow(OUR_ROOT, proc_path(diagnosis, "exe").s);
    diagnosis->folder_root.name =
        fatinspect_diagnosis_copy(diagnosis, proc_path(diagnosis, "root").s);
    if (*root.s && (!equal(root.s, "/") || !shares_our_mounts(diagnosis)))
        diagnosis->root = &diagnosis->folder_root;
    diagnosis->folder = fatinspect_diagnosis_copy(diagnosis, within(root.s, folder.s));

    struct contents maps = {0};
    bool ok =
        diagnosis->folder_root.name && diagnosis->folder && read_proc(diagnosis, "maps", &maps) &&
        read_proc(diagnosis, "environ", &diagnosis->variables) &&
        fatinspect_diagnosis_note(diagnosis, FATINSPECT_TOPIC_ENVIRONMENT, program.s,
                                  "process %llu", (unsigned long long)diagnosis->request.pid) &&
        add_mappings(diagnosis, maps.data, root.s);
    FOR_EACH (binary, diagnosis->binaries)
        (*binary)->is_loaded = true;
    struct stat status;
    if (ok && stat(proc_path(diagnosis, "exe").s, &status) == 0)
        diagnosis->program = fatinspect_binary_of(diagnosis, &status);
    free(maps.data);
    return ok;
}
