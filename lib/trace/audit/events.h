/* Helpers that all hooks use to write log entries for kernels and for failed calls. */
#pragma once

#include "trace/audit/handles.h"
#include "trace/audit/memory.h"
#include "trace/audit/thunks.h"
#include "trace/audit/waits.h"

enum {
    NOT_FOUND = 500
};

/* Each list ends with a zeroed hook. */
extern const struct hook load_hooks[], launch_hooks[], wait_hooks[], graph_hooks[], runtime_hooks[],
    program_hooks[];
/* For an old runtime's load: `handle_at` is the place for the handle, and `other_at` the code. */
void watch_load_of_all(struct call *call);
/* The entry for a fatbin, a cubin, PTX or the runtime's record, at this address. */
entry_id code_at(const struct call *call, const void *code);

/* The entry for a kernel of some code, on the current GPU. `name` is "" for the code itself. */
entry_id kernel_of_code(entry_id code, const char *name);
/* The code of a module; for one that is not known, unseen code of the caller's library. */
entry_id code_of_module(const struct call *call, uintptr_t module);
/* The entry for a handle that the driver has accepted as that of a kernel. */
entry_id kernel_of_handle(const struct call *call, uintptr_t handle);
/* The same kernel on the current GPU. */
entry_id kernel_on_current_gpu(entry_id kernel);

/* Records the result of a call, if it is a failure. `kernel` may be 0. */
void note_result(const struct call *call, enum stage stage, entry_id kernel);

/* Whether work for this stream goes into a graph, and is not carried out. */
bool is_capturing(uintptr_t stream);

/* What the driver has stored through an argument. */
static inline uintptr_t stored_in(const struct call *call, size_t argument)
{
    return *(const uintptr_t *)pointer_to(call->arguments[argument]);
}
