/* Creates the log for one run, and the environment variables that make a program write to it. */
#include "core/base/options.h"
#include "trace/audit/log_format.h"
#include "trace/record.h"
#include "tree/root.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    LONGEST_COMMAND = 64 * 1024, /* the words beyond that are left out of the record */
    LAST_PROCESS_WAIT_MS = 500
};

struct fatinspect_recorder {
    int fd;
    struct path path;
    const char *variables[2];
    char output[FATINSPECT_KEPT_OUTPUT + 1];
    struct arena arena;
};

static struct path first_match(const char *file, const char *pattern)
{
    struct path real = fatinspect_root_resolve(OUR_ROOT, file);
    char quoted[2 * PATH_MAX];
    struct text text = text_in(quoted, sizeof quoted);
    for (const char *c = real.s; c < base_name(real.s); c++)
        fatinspect_text_add(&text, "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
    fatinspect_text_add(&text, "%s" AUDIT_MODULE, pattern);
    glob_t found = {0};
    struct path path = *real.s && glob(quoted, 0, NULL, &found) == 0
                           ? fatinspect_root_resolve(OUR_ROOT, found.gl_pathv[0])
                           : (struct path){""};
    globfree(&found);
    return path;
}

/* An installation may have been moved, so the place that it was built for comes last. */
static struct path find_module(void)
{
    static const char *const beside_library[] = {"fatinspect/", "", "trace/audit/"};
    /* The commands of a wheel hold the library themselves. */
    static const char *const beside_program[] = {"../lib*/python3*/*-packages/fatinspect/",
                                                 "../fatinspect/"};
    const char *chosen = getenv("FATINSPECT_AUDIT_MODULE");
    struct path path = {""};
    if (chosen && *chosen)
        return realpath(chosen, path.s) ? path : (struct path){""};
    char library[PATH_MAX];
    Dl_info info;
    bool knows_library = dladdr(beside_library, &info) && realpath(info.dli_fname, library);
    for (size_t i = 0; knows_library && !*path.s && i < COUNT_OF(beside_library); i++)
        path = first_match(library, beside_library[i]);
    for (size_t i = 0; !*path.s && i < COUNT_OF(beside_program); i++)
        path = first_match("/proc/self/exe", beside_program[i]);
    return *path.s ? path : fatinspect_root_resolve(OUR_ROOT, AUDIT_FOLDER "/" AUDIT_MODULE);
}

/* Other audit modules stay, and ours is not named twice where one trace runs within another. */
static bool set_variables(fatinspect_recorder *recorder, const char *module,
                          fatinspect_error **error)
{
    const char *list = "";
    struct path item;
    for (const char *rest = getenv("LD_AUDIT"); list && fatinspect_path_next(&rest, ":", &item);)
        if (*item.s && !equal(base_name(item.s), AUDIT_MODULE))
            list = fatinspect_arena_printf(&recorder->arena, error, "%s%s:", list, item.s);
    return list &&
           (recorder->variables[0] =
                fatinspect_arena_printf(&recorder->arena, error, "LD_AUDIT=%s%s", list, module)) &&
           (recorder->variables[1] = fatinspect_arena_printf(&recorder->arena, error,
                                                             LOG_VARIABLE "=%s", recorder->path.s));
}

static bool write_header(fatinspect_recorder *recorder, const char *const *command,
                         fatinspect_error **error)
{
    struct log_header *header =
        fatinspect_arena_alloc(&recorder->arena, 1, sizeof *header + LONGEST_COMMAND, error);
    if (!header)
        return false;
    memcpy(header->magic, LOG_MAGIC, sizeof header->magic);
    for (; *command && strlen(*command) < LONGEST_COMMAND - header->command_size; command++) {
        memcpy((char *)(header + 1) + header->command_size, *command, strlen(*command) + 1);
        header->command_size += (uint32_t)strlen(*command) + 1;
    }
    size_t size =
        (sizeof *header + header->command_size + LOG_ALIGNMENT - 1) / LOG_ALIGNMENT * LOG_ALIGNMENT;
    header->used = (uint32_t)size;
    errno = ENOSPC; /* for a short write */
    return (pwrite(recorder->fd, header, size, 0) == (ssize_t)size &&
            ftruncate(recorder->fd, LOG_SIZE) == 0) ||
           FAIL_ERRNO(error, FATINSPECT_UNWRITABLE, "cannot write %s", recorder->path.s);
}

static bool make_log(fatinspect_recorder *recorder, fatinspect_error **error)
{
    const char *wanted = getenv("TMPDIR");
    wanted = wanted && *wanted ? wanted : "/tmp";
    char folder[PATH_MAX];
    if (realpath(wanted, folder)) {
        recorder->path = fatinspect_path("%s/fatinspect-trace-XXXXXX", folder);
        recorder->fd = mkostemp(recorder->path.s, O_CLOEXEC);
    }
    return recorder->fd >= 0 ||
           FAIL_ERRNO(error, FATINSPECT_UNWRITABLE, "cannot make a log in %s", wanted);
}

static bool check_module(const char *module, fatinspect_error **error)
{
    if (!*module)
        return FAIL(
            error, FATINSPECT_UNSUPPORTED,
            AUDIT_MODULE
            " was not found where it was installed; set FATINSPECT_AUDIT_MODULE to its path");
    return !strchr(module, ':') ||
           FAIL(error, FATINSPECT_UNSUPPORTED,
                "LD_AUDIT cannot name %s, because the path contains a colon", module);
}

fatinspect_recorder *fatinspect_recorder_new(const char *const *command, fatinspect_error **error)
{
    struct path module = find_module();
    fatinspect_recorder *recorder = given(command, error) && check_module(module.s, error)
                                        ? allocated(calloc(1, sizeof *recorder), error)
                                        : NULL;
    if (!recorder)
        return NULL;
    recorder->fd = -1;
    if (make_log(recorder, error) && write_header(recorder, command, error) &&
        set_variables(recorder, module.s, error))
        return recorder;
    fatinspect_recorder_free(recorder);
    return NULL;
}

const char *fatinspect_recorder_variable(const fatinspect_recorder *recorder, size_t index)
{
    return index < COUNT_OF(recorder->variables) ? recorder->variables[index] : NULL;
}

const char *fatinspect_recorder_path(const fatinspect_recorder *recorder)
{
    return recorder->path.s;
}

void fatinspect_recorder_set_error_output(fatinspect_recorder *recorder, const void *data,
                                          size_t size)
{
    const char *end = (const char *)data + size;
    char *out = recorder->output;
    for (const char *at = end - MIN(size, (size_t)FATINSPECT_KEPT_OUTPUT); at < end; at++) {
        if (*at == '\033' && at + 1 < end && at[1] == '[') { /* a terminal's colour, or the like */
            for (at += 2; at < end - 1 && !is_letter(*at);)
                at++;
        } else if (*at != '\r' || at + 1 == end || at[1] != '\n') {
            *out++ = (char)(!*at ? ' ' : *at == '\r' ? '\n' : *at);
        }
    }
    *out = '\0';
}

/* A program's output may be private, so it is kept only where it can explain something. */
static bool keep_error_output(const fatinspect_recorder *recorder, fatinspect_trace *trace,
                              fatinspect_error **error)
{
    if (*recorder->output && !fatinspect_trace_went_well(trace))
        trace->error_output = recorder->output;
    return keep_copy(&trace->report->arena, &trace->error_output, error);
}

/* Each process holds a shared lock on the log. Helpers often end a moment after their parent. */
static bool any_process_still_runs(int fd)
{
    enum {
        STEP_MS = 10
    };
    for (int waited = 0; flock(fd, LOCK_EX | LOCK_NB) != 0; waited += STEP_MS) {
        if (errno != EWOULDBLOCK || waited >= LAST_PROCESS_WAIT_MS)
            return errno == EWOULDBLOCK;
        usleep(STEP_MS * 1000);
    }
    flock(fd, LOCK_UN);
    return false;
}

fatinspect_trace *fatinspect_recorder_finish(const fatinspect_recorder *recorder, int status,
                                             const fatinspect_options *options,
                                             fatinspect_error **error)
{
    fatinspect_options resolved;
    fatinspect_trace *trace =
        given(recorder, error) && fatinspect_options_resolve(&resolved, options, error)
            ? fatinspect_trace_new(error)
            : NULL;
    if (!trace)
        return NULL;
    trace->has_status = true;
    trace->status = status;
    bool is_early = any_process_still_runs(recorder->fd);
    fatinspect_finding early = {"not-seen",
                                .remedy = "If they use the GPU, make the command wait for them."};
    fatinspect_error *cause = NULL;
    struct source source;
    if (fatinspect_source_of_fd(&source, recorder->fd, &cause) &&
        fatinspect_trace_read_log(&source, &resolved, trace, &cause) &&
        keep_error_output(recorder, trace, &cause) &&
        (!is_early || fatinspect_report_add(trace->report, early, &cause,
                                            "Processes that the command started are still running. "
                                            "What they do from now on is not recorded.")))
        return trace;
    fatinspect_trace_free(trace);
    fatinspect_error_pass(error, fatinspect_error_wrap(cause, NO_OFFSET, "%s", recorder->path.s));
    return NULL;
}

void fatinspect_recorder_free(fatinspect_recorder *recorder)
{
    if (!recorder)
        return;
    if (recorder->fd >= 0) {
        unlink(recorder->path.s);
        close(recorder->fd);
    }
    fatinspect_arena_release(&recorder->arena);
    free(recorder);
}
