/* Demangles C++ names with libiberty, and limits the time, memory and stack that this takes. */
#include "core/base/text.h"
#include "core/image/name.h"
#include "core/image/name_guard.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares it again */
#include <libiberty/demangle.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

enum outcome {
    DEMANGLED,
    NOT_UNDERSTOOD,
    TOO_LONG
};

struct demangling {
    const char *mangled;
    const char *without_packs; /* NULL if it has none that are costly */
    char *text;
    size_t length, limit;
    jmp_buf too_long;
    enum outcome outcome;
};

static void append(const char *piece, size_t length, void *data)
{
    struct demangling *job = data;
    if (length > job->limit - job->length)
        longjmp(job->too_long, 1);
    memcpy(job->text + job->length, piece, length);
    job->length += length;
}

/* This form of the demangler allocates nothing, so it can be left at any point. */
static enum outcome run_demangler(struct demangling *job, const char *name)
{
    job->length = 0;
    if (setjmp(job->too_long))
        return TOO_LONG;
    return cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_TYPES | DMGL_NO_RECURSE_LIMIT,
                                      append, job)
               ? DEMANGLED
               : NOT_UNDERSTOOD;
}

static void *demangle(void *data)
{
    struct demangling *job = data;
    job->outcome = job->without_packs ? run_demangler(job, job->without_packs) : DEMANGLED;
    if (job->outcome == DEMANGLED)
        job->outcome = run_demangler(job, job->mangled);
    return NULL;
}

/*
 * The parser recurses as deep as a name nests, so a long name gets a thread with a stack to match.
 */
static bool demangle_with_room(struct demangling *job)
{
    enum {
        LONGEST_ON_ANY_STACK = 1024,
        STACK_FOR_PRINTING = 8 << 20,
        STACK_PER_CHARACTER = 1024
    };
    size_t length = strlen(job->mangled);
    if (length <= LONGEST_ON_ANY_STACK) {
        demangle(job);
        return true;
    }
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before); /* signals belong to the host's threads */
    pthread_attr_init(&attributes);
    /* Sizes in steps let the C library use a stack again. */
    size_t steps = 2 + length / (STACK_FOR_PRINTING / STACK_PER_CHARACTER);
    bool started = pthread_attr_setstacksize(&attributes, steps * STACK_FOR_PRINTING) == 0 &&
                   pthread_create(&thread, &attributes, demangle, job) == 0;
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_join(thread, NULL);
    return started;
}

const char *fatinspect_name_demangle(const char *name, struct arena *arena, struct buffer *scratch,
                                     const fatinspect_options *limits, fatinspect_error **error)
{
    const char *mangled = fatinspect_name_without_prefix(name);
    if (!starts_with(mangled, "_Z"))
        return name;
    size_t limit = limits->max_demangled_size;
    if (!fatinspect_buffer_reserve(scratch, limit + strlen(mangled) + 1, error))
        return NULL;
    char *copy = (char *)scratch->data + limit;
    bool has_packs = fatinspect_name_without_packs(mangled, copy);
    if (fatinspect_name_may_stall(mangled) || (has_packs && fatinspect_name_may_stall(copy)))
        return name;

    struct demangling job = {mangled, has_packs ? copy : NULL, (char *)scratch->data,
                             .limit = limit};
    if (!demangle_with_room(&job))
        return allocated(NULL, error);
    if (job.outcome == TOO_LONG) {
        (void)OVER_LIMIT(error, "a demangled name", "max-demangled-size", limit);
        return NULL;
    }
    return job.outcome == DEMANGLED ? fatinspect_arena_string(arena, job.text, job.length, error)
                                    : name;
}
