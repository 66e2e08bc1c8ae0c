/*
 * A thunk is a small function that the program calls instead of a driver function. All driver
 * functions take only integers and pointers, so one kind of thunk works for all of them. It passes
 * on as many arguments as the longest function has. The extra arguments are never used.
 */
#pragma once

#include "trace/audit/places.h"

#if !defined(__x86_64__) && !defined(__aarch64__)
#error "the thunks rely on the calling conventions of x86-64 and aarch64"
#endif

enum {
    MOST_ARGUMENTS = 11
};

typedef uintptr_t word;
typedef word (*any_function)(word, word, word, word, word, word, word, word, word, word, word);

struct call {
    word arguments[MOST_ARGUMENTS];
    const struct hook *hook;
    any_function real;
    const struct frame *frame; /* the thunk's, which leads to its caller */
    bool is_made;              /* by the thunk, so that forward() only gives the result */
    word result;
    uint64_t nanoseconds;
};

/*
 * The calls that a thunk deals with alone, if they succeed. Each further frame and indirect call
 * costs about 1% of a small launch.
 */
enum shortcut {
    NO_SHORTCUT,
    IF_IT_SUCCEEDS,
    IF_LAUNCHED_BEFORE /* the kernel at `handle_at`; the launch is counted */
};

/* How one function is watched. */
struct hook {
    const char *name; /* without "_v2", "_ptsz" and the like */
    /* It must call forward() or forward_timed(), once. */
    void (*watch)(struct call *call);
    /* Where related functions differ: which arguments hold the handle, and the code or stream. */
    unsigned char handle_at, other_at;
    enum shortcut shortcut;
};

/* The address of a thunk for the function at `real`; or `real`, if there is none left. */
uintptr_t thunk_for(const struct hook *hook, uintptr_t real);

/* Calls the real function. Returns its CUDA error. */
static inline __attribute__((always_inline)) int forward(struct call *call)
{
    const word *a = call->arguments;
    if (!call->is_made)
        call->result =
            call->real(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]);
    return (int)call->result;
}

/* The same, and sets `nanoseconds`. */
int forward_timed(struct call *call);
