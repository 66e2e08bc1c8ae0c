/*
 * Takes facts from a traced run: its program, its environment variables, and the libraries that it
 * loaded or failed to find.
 */
#include "doctor/needs/need.h"
#include "package/grouping.h"

#include <signal.h>
#include <stdlib.h>

/* A record is of this installation if its program lies there, or no other one was named. */
static bool is_run_here(const fatinspect_diagnosis *request, const fatinspect_trace *trace)
{
    struct stat status;
    if (!trace || !trace->program || request->pid || request->python ||
        stat(trace->program, &status) != 0)
        return false;
    char prefix[PATH_MAX];
    return !request->prefix || (realpath(request->prefix, prefix) &&
                                starts_with(trace->program, fatinspect_path("%s/", prefix).s));
}

/* A user, a time limit or a lack of memory ended it, which no installation explains. */
static bool was_stopped(const fatinspect_trace *run)
{
    return run->status == -SIGINT || run->status == -SIGTERM || run->status == -SIGHUP ||
           run->status == -SIGKILL || run->status == -SIGPIPE || run->status == -SIGQUIT;
}

static void add_failures(const struct diagnosis *diagnosis, struct error_text *told)
{
    const fatinspect_trace *run = diagnosis->run;
    FOR_EACH (call, run->calls)
        if (!asks_for_function(call))
            fatinspect_add_cuda_error(told, call->cuda_error);
    FOR_EACH (file, run->files)
        FOR_EACH (kernel, file->kernels)
            if (kernel->is_reached && kernel->cuda_error)
                fatinspect_add_cuda_error(told, kernel->cuda_error);
    /* An exception that has nothing to do with GPUs explains why none was used. */
    if (!fatinspect_trace_used_gpu(run) && !told->symptoms && !was_stopped(run) &&
        !(diagnosis->has_failed && told->exception))
        fatinspect_add_unused_gpu(told);
}

bool fatinspect_read_symptoms(struct diagnosis *diagnosis)
{
    fatinspect_diagnosis *request = &diagnosis->request;
    const fatinspect_trace *run = diagnosis->run = request->run ? request->run
                                                   : is_run_here(request, request->used)
                                                       ? request->used
                                                       : NULL;
    if (request->run && (request->pid || request->used))
        return FAIL(diagnosis->error, FATINSPECT_INVALID_ARGUMENT,
                    "a watched run cannot be combined with a process or with another trace record");
    const char *text = request->error_text;
    diagnosis->has_failed = run && run->status && !was_stopped(run);
    if (run && run->error_output && !was_stopped(run) &&
        !(text = DIAGNOSIS_TEXT(diagnosis, "%s\n%s", run->error_output, text ? text : "")))
        return false;
    fatinspect_read_error_text(text, &diagnosis->told);
    if (run && !fatinspect_trace_went_well(run))
        add_failures(diagnosis, &diagnosis->told);
    return true;
}

static bool gather_opened(struct diagnosis *diagnosis, const char *path, const char *name)
{
    struct binary *binary;
    if (!fatinspect_gather_binary(diagnosis, path, &binary))
        return false;
    if (!binary)
        return true;
    binary->load_order = binary->is_loaded ? binary->load_order : ++diagnosis->searches;
    binary->is_loaded = binary->in_use = true;
    binary->installed |= fatinspect_python_package_length(path) != 0;
    return fatinspect_diagnosis_keep_first(diagnosis, &diagnosis->loaded, name, binary) &&
           fatinspect_diagnosis_keep_first(diagnosis, &diagnosis->loaded, stem_key(name).s, binary);
}

static struct words how_it_ended(const fatinspect_trace *run)
{
    uint64_t launches = 0;
    FOR_EACH (file, run->files)
        launches += file->launches;
    struct words ending = !run->has_status ? (struct words){"ended"}
                          : run->status < 0
                              ? fatinspect_words("was killed by signal %d", -run->status)
                              : fatinspect_words("exited with status %d", run->status);
    return launches
               ? fatinspect_words(
                     "%s, after %s", ending.s,
                     launches == 1
                         ? "1 kernel launch"
                         : fatinspect_words("%llu kernel launches", (unsigned long long)launches).s)
               : fatinspect_words("%s, and launched no kernel", ending.s);
}

bool fatinspect_gather_run(struct diagnosis *diagnosis)
{
    const fatinspect_trace *run = diagnosis->run;
    if (diagnosis->is_image)
        return FAIL(diagnosis->error, FATINSPECT_INVALID_ARGUMENT,
                    "%s is a container, and the command ran outside it; run fatinspect inside the "
                    "container",
                    diagnosis->request.prefix);
    struct path program = fatinspect_root_resolve(OUR_ROOT, run->program ? run->program : "");
    bool ok = fatinspect_diagnosis_note(diagnosis, FATINSPECT_TOPIC_RUN, run->program, "%s",
                                        how_it_ended(run).s) &&
              gather_opened(diagnosis, program.s, base_name(program.s)) &&
              fatinspect_gather_binary(diagnosis, program.s, &diagnosis->program);
    FOR_EACH (library, run->libraries) {
        const char *name = base_name(library->name);
        if (library->path && library->is_opened)
            ok = ok && gather_opened(diagnosis, library->path, name);
        else if (!library->path && name == library->name)
            ok = ok && fatinspect_map_set(&diagnosis->missed, name, library, diagnosis->error);
    }
    FOR_EACH (file, run->files)
        if (file->path)
            ok = ok && gather_opened(diagnosis, file->path, base_name(file->path));
    return ok;
}

/* It has shown that all which it loaded works, unless other GPUs are asked about. */
static bool settles_all(const struct diagnosis *diagnosis)
{
    FOR_EACH (device, diagnosis->devices) {
        bool was_tried = false;
        FOR_EACH (used, diagnosis->run->devices)
            was_tried |= (*used)->arch == device->arch &&
                         (!device->driver.cuda || (*used)->driver.cuda == device->driver.cuda);
        if (!was_tried)
            return false;
    }
    return fatinspect_trace_went_well(diagnosis->run) && !diagnosis->request.error_text;
}

/*
 * What the run never touched cannot have hurt it. But a run that stopped early has not opened all
 * that it would have, and compilers are programs of their own.
 */
void fatinspect_keep_to_what_ran(struct diagnosis *diagnosis)
{
    if (!diagnosis->run || !diagnosis->run->program)
        return;
    diagnosis->went_well = settles_all(diagnosis);
    FOR_EACH (package, diagnosis->packages) {
        (*package)->is_unused = (*package)->nearness == FAR;
        FOR_EACH_OF_PRODUCT (other, *package)
            (*package)->is_unused &= !other->has_loaded;
    }
    FOR_EACH (item, diagnosis->binaries) {
        struct binary *binary = *item;
        const struct package *package = binary->package;
        bool may_follow =
            !diagnosis->went_well && package &&
            (!package->is_unused || (package->pin && !package->pin->package->is_unused));
        binary->in_use &= binary->is_loaded || may_follow;
    }
}
