/*
 * A lock-free table that maps the driver's handles in this process to modules, kernels and graphs.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

struct handle {
    _Atomic uintptr_t address;
    /* The entry of a module's code or of a kernel, the address of a struct graph, or as below. */
    _Atomic uintptr_t meaning;
    _Atomic enum handle_kind {
        HANDLE_UNKNOWN,
        HANDLE_MODULE,
        HANDLE_KERNEL,
        HANDLE_LAUNCHED_KERNEL,
        HANDLE_GRAPH,
        /* Of the shared runtime: */
        HANDLE_REGISTRATION,   /* means the record of a fatbin */
        HANDLE_WATCHED_RECORD, /* means true */
        HANDLE_HOST_FUNCTION,  /* means the name of its kernel */
        HANDLE_KERNEL_NAME     /* means the record of its fatbin */
    } kind;
};

/* Call it before any other, with the loader's lock held. */
void handles_prepare(void);
/* NULL if it was never set. */
struct handle *handle_find(uintptr_t address);
/* The driver uses addresses again, so this replaces any earlier meaning. */
void handle_set(uintptr_t address, enum handle_kind kind, uintptr_t meaning);
/* 0 unless it is of this kind. A kernel that was launched counts as HANDLE_KERNEL. */
uintptr_t handle_meaning(uintptr_t address, enum handle_kind kind);
/* The entry of a HANDLE_LAUNCHED_KERNEL; else 0. */
uint32_t kernel_launched_before(uintptr_t address);
