/*
 * The audit module, which the dynamic loader calls when LD_AUDIT names it; see rtld-audit(7). It
 * has its own namespace and its own C library, so it shares no symbol and no errno with the
 * program. It only records events, and needs nothing from NVIDIA. The code in lib/trace evaluates
 * the events.
 */
#include "trace/audit/direct_binding.h"
#include "trace/audit/driver.h"
#include "trace/audit/entry_points.h"
#include "trace/audit/handles.h"
#include "trace/audit/memory.h"
#include "trace/audit/programs.h"
#include "trace/audit/requests.h"
#include "trace/audit/static_tls.h"

#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

enum {
    TELLS_OF_ALL_CALLS = 2 /* the version of the interface that came with glibc 2.35 */
};

/* The loader keeps a cookie for us with each library: the address of its map, plus one of these. */
enum library_kind {
    OTHER_LIBRARY,
    DRIVER_LIBRARY,
    RUNTIME_LIBRARY,
    C_LIBRARY,
    KIND_BITS = 3
};

static char **program_arguments;
static unsigned loader_version;
static bool is_starting = true;

__attribute__((constructor)) static void remember_arguments(int count, char **arguments)
{
    (void)count;
    program_arguments = arguments;
}

/* Without a log the module stays, since dropping it makes some loaders print a message. */
EXPORTED unsigned la_version(unsigned version)
{
    if (log_open()) {
        the_log->processes++;
        report_start();
        note_program(program_arguments);
    }
    loader_version = version;
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

EXPORTED void la_activity(uintptr_t *cookie, unsigned flag)
{
    (void)cookie;
    if (flag == LA_ACT_CONSISTENT)
        is_starting = false;
    places_changed();
}

static enum library_kind kind_of(const struct link_map *library, Lmid_t namespace)
{
    const char *name = basename(library->l_name);
    if (strncmp(name, "libcuda.so", strlen("libcuda.so")) == 0)
        return DRIVER_LIBRARY;
    if (strncmp(name, "libcudart", strlen("libcudart")) == 0)
        return RUNTIME_LIBRARY;
    return namespace == LM_ID_BASE && strcmp(name, "libc.so.6") == 0 ? C_LIBRARY : OTHER_LIBRARY;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
EXPORTED unsigned la_objopen(struct link_map *library, Lmid_t namespace, uintptr_t *cookie)
{
    enum library_kind kind = kind_of(library, namespace);
    *cookie = (uintptr_t)library | kind;
    if (is_starting && *library->l_name && program_arguments)
        make_room_for_thread_storage(library, program_arguments);
    if (!the_log)
        return 0;
    note_opened(library);
    if (kind == DRIVER_LIBRARY) {
        the_log->drivers++;
        handles_prepare();
        driver_found(library);
        redirect_to_driver(library);
        return LA_FLG_BINDTO;
    }
    if (kind == RUNTIME_LIBRARY) {
        handles_prepare();
        return LA_FLG_BINDFROM | LA_FLG_BINDTO;
    }
    if (kind == C_LIBRARY) {
        c_library_found(library);
        return LA_FLG_BINDTO;
    }
    redirect_imports(library, loader_version >= TELLS_OF_ALL_CALLS);
    return LA_FLG_BINDFROM;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
EXPORTED char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag)
{
    if (the_log && flag == LA_SER_ORIG)
        note_request(pointer_to(*cookie & ~(uintptr_t)KIND_BITS), name);
    else if (the_log)
        note_candidate(name);
    return (char *)name;
}

EXPORTED unsigned la_objclose(uintptr_t *cookie)
{
    if ((*cookie & KIND_BITS) == DRIVER_LIBRARY) {
        redirect_to_driver(NULL);
        driver.cuCtxRecordEvent = NULL; /* so that nothing is asked of it at exit */
    }
    return 0;
}

/* Under WSL one libcuda passes its calls on to another, and those must not count twice. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
EXPORTED uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *user,
                                uintptr_t *provider, unsigned *flags, const char *name)
{
    (void)index;
    *flags |= LA_SYMB_NOPLTENTER | LA_SYMB_NOPLTEXIT;
    const struct hook *hook = NULL;
    enum library_kind kind = *provider & KIND_BITS;
    if (!the_log || (*user & KIND_BITS) == kind)
        return symbol->st_value;
    if (kind == C_LIBRARY && list_form_of_exec(name))
        return list_form_of_exec(name);
    if (kind == DRIVER_LIBRARY)
        hook = driver_hook(name);
    else if (kind == RUNTIME_LIBRARY)
        hook = runtime_hook(name);
    else if (kind == C_LIBRARY)
        hook = c_library_hook(name);
    return hook ? thunk_for(hook, symbol->st_value) : symbol->st_value;
}
