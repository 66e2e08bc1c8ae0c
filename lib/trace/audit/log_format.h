/*
 * The format of the log that all processes of a traced program map and write to. The log is a hash
 * set of entries with counters, so a repeated event does not make it larger. An entry is complete
 * before a bucket points to it, so the log stays valid if a process dies. Numbers are in the byte
 * order of the machine.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define LOG_VARIABLE "FATINSPECT_TRACE_LOG" /* holds its path */
#define LOG_MAGIC "FATILOG1"                /* the last character is the version */
/* The variables that decide which libraries, packages and compilers a program finds. */
#define RECORDED_VARIABLES                                                                         \
    "LD_LIBRARY_PATH", "LD_PRELOAD", "PATH", "PYTHONPATH", "CUDA_HOME", "CUDA_PATH",               \
        "TRITON_PTXAS_PATH"

enum {
    MOST_RECORDED_VARIABLES = 64,
    LOG_SIZE = 128 << 20, /* most of which is never written, and takes no room */
    LOG_BUCKETS = 16384,
    LOG_ALIGNMENT = 16,
    LARGEST_SAVED_IMAGE = 4 << 20,
    MOST_CALLERS = 12,
    MOST_POINTERS = 64
};

/* Where an entry starts in the log; 0 for none. */
typedef uint32_t entry_id;

struct log_header {
    char magic[8];
    _Atomic uint32_t used;      /* bytes, this header included */
    _Atomic uint32_t lost;      /* events for which there was no room */
    _Atomic uint32_t processes; /* programs that were started with the module */
    _Atomic uint32_t drivers;   /* how often one of them loaded libcuda */
    uint32_t command_size;      /* its words follow the header, each with a NUL after it */
    _Atomic uint32_t unawaited; /* processes with launches whose end was not seen */
    _Atomic entry_id buckets[LOG_BUCKETS];
};

enum entry_kind {
    /* text: the path. number: when it was last changed, in nanoseconds. */
    LOGGED_FILE = 1,
    /*
     * text: its name, then the JIT switches as NAME=VALUE, each with a NUL after it.
     * number: the arch. code: the CUDA version of the driver.
     */
    LOGGED_GPU,
    /*
     * Code that was handed to the driver. variety: an enum code_origin. parent: the file that holds
     * it, or else the one that loaded it. number: its offset there. text: a copy of code from
     * memory, or nothing. code: for a file that was loaded by its path, the one that did so.
     */
    LOGGED_CODE,
    /*
     * One kernel on one GPU. parent: its code. text: its name, or nothing for the code as a whole.
     * count: launches. nanoseconds: what the driver took to make it ready.
     */
    LOGGED_KERNEL,
    /*
     * variety: an enum stage. parent: the kernel. code: the CUDA error. text: a struct
     * logged_stack, or its start. count: calls.
     */
    LOGGED_FAILURE,
    /* variety: an enum blind_spot. text: the name of the program or function. */
    LOGGED_BLIND_SPOT,
    /*
     * text: the path that it was started under, a path in its working folder, and its variables as
     * NAME=VALUE, each with a NUL after it. count: more, the more telling libraries it asked for.
     */
    LOGGED_PROGRAM,
    /*
     * A library that was asked for. text: the file that asked, the name, and a file that the search
     * came upon or nothing, each with a NUL after it. count: how often that file was opened.
     */
    LOGGED_REQUEST,
    /*
     * A failed call that is about no code. parent: the file that made it. code: the CUDA error.
     * text: the function, a NUL, and what else is known about the call.
     */
    LOGGED_CALL
};

enum code_origin {
    ORIGIN_UNSEEN,     /* its load was not seen */
    ORIGIN_REGISTERED, /* in a file, and loaded by the CUDA runtime */
    ORIGIN_WATCHED,    /* the same, where the runtime's own launches are seen as well */
    ORIGIN_FILE,       /* in a file, and loaded by the program itself */
    ORIGIN_MEMORY_PTX,
    ORIGIN_MEMORY_FATBIN,
    ORIGIN_MEMORY_OTHER /* a cubin, as a rule */
};

enum stage {
    STAGE_LOAD,
    STAGE_QUESTION,    /* cudaFuncGetAttributes() of a shared runtime */
    STAGE_LOAD_OF_ALL, /* by a runtime before CUDA 12, as it starts */
    STAGE_LOOK_UP,
    STAGE_LAUNCH,
    STAGE_RUN,  /* this kernel failed as it ran */
    STAGE_LATER /* some kernel did; this one was the last to be launched */
};

enum blind_spot {
    BLIND_VARIABLES_DROPPED, /* a program was started without our variables */
    BLIND_PRIVILEGED,        /* or is set-user-ID, so that the loader ignores them */
    BLIND_DIRECT_BINDING,    /* a library reaches the driver in a way that could not be watched */
    BLIND_GRAPH_PART,        /* a graph has kernels that the driver does not list */
    BLIND_UNLESS_IT_REPORTS, /* a program was started. count: how often it did not open the log */
    LAST_BLIND_SPOT = BLIND_UNLESS_IT_REPORTS
};

struct log_key {
    uint16_t kind, variety;
    int32_t code;
    entry_id parent, gpu;
    uint64_t number;
};

struct log_entry {
    entry_id next; /* in its bucket */
    uint32_t text_size;
    _Atomic uint64_t count, nanoseconds;
    struct log_key key;
    char text[]; /* with a NUL after it */
};

/* The stack of a failed call, as offsets in the file that made it. 0 ends a list. */
struct logged_stack {
    uint64_t file;
    uint64_t callers[MOST_CALLERS];   /* return addresses, the innermost first */
    uint64_t pointers[MOST_POINTERS]; /* other words that point into its code */
};
