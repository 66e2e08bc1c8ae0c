#include "trace/audit/static_tls.h"

#include "trace/audit/memory.h"
#include "trace/audit/symbols.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define TUNABLE "glibc.rtld.optional_static_tls="

enum {
    DEFAULT_ROOM = 512, /* the tunable's default */
    SLIGHT = 512        /* what the loader's other reserves can spare */
};

static size_t needed;

/* Linkers for aarch64 do not always set the flag. */
static bool needs_static_storage(const struct link_map *library)
{
#ifdef __aarch64__
    struct relocations relocations = relocations_of(library, false);
    for (size_t i = 0; i < relocations.count; i++)
        if (ELF64_R_TYPE(relocations.items[i].r_info) == R_AARCH64_TLS_TPREL)
            return true;
#endif
    return dynamic_value(library, DT_FLAGS) & DF_STATIC_TLS;
}

static size_t storage_of(const struct link_map *library)
{
    const Elf64_Ehdr *header = pointer_to(library->l_addr);
    if (!is_readable(header, sizeof *header) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return 0;
    const Elf64_Phdr *segments = pointer_to(library->l_addr + header->e_phoff);
    if (!is_readable(segments, header->e_phnum * sizeof *segments))
        return 0;
    for (size_t i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_TLS)
            return segments[i].p_memsz + segments[i].p_align;
    return 0;
}

/* The last setting counts. */
static size_t room_asked_for(const char *tunables)
{
    size_t room = DEFAULT_ROOM;
    while ((tunables = strstr(tunables, TUNABLE)))
        room = strtoull(tunables += strlen(TUNABLE), NULL, 0);
    return room;
}

void make_room_for_thread_storage(const struct link_map *library, char **arguments)
{
    const char *tunables = getenv("GLIBC_TUNABLES");
    tunables = tunables ? tunables : "";
    needed += needs_static_storage(library) ? storage_of(library) : 0;
    bool is_started_by_kernel = getauxval(AT_BASE) != 0; /* and not as `ld.so PROGRAM` */
    if (needed <= SLIGHT || room_asked_for(tunables) >= DEFAULT_ROOM + needed ||
        !is_started_by_kernel)
        return;
    char program[PATH_MAX] = "";
    char setting[4096];
    if (readlink("/proc/self/exe", program, sizeof program - 1) > 0 &&
        snprintf(setting, sizeof setting, "%s%s" TUNABLE "%zu", tunables, *tunables ? ":" : "",
                 DEFAULT_ROOM + needed) < (int)sizeof setting &&
        setenv("GLIBC_TUNABLES", setting, 1) == 0)
        execv(program, arguments);
}
