/* The symbols and symbol versions that an ELF library imports and exports. */
#pragma once

#include "core/base/arena.h"
#include "core/base/array.h"
#include "core/io/source.h"

/* A symbol without which the library does not load; weak ones are left out. */
struct import {
    const char *name;
    const char *library; /* that its version belongs to, or NULL */
};

struct needed_version {
    const char *name, *library;
};

/* Release it with fatinspect_interface_release(), also after a failure. */
struct interface {
    ARRAY(struct import) imports;
    ARRAY(struct needed_version) needed_versions;
    ARRAY(const char *) exports, versions; /* sorted */
    bool is_known;                         /* false if the file has no section of dynamic symbols */
    struct arena names;
};

bool fatinspect_interface_read(const struct source *source, struct interface *interface,
                               fatinspect_error **error);
/* The part of an ELF file that holds its constant strings; all of it if that cannot be told. */
struct source fatinspect_elf_constants(const struct source *source);
void fatinspect_interface_release(struct interface *interface);

bool fatinspect_interface_imports(const struct interface *interface, const char *symbol);
bool fatinspect_interface_exports(const struct interface *interface, const char *symbol);
/* The loader takes a library without any versions to have them all. */
bool fatinspect_interface_has_version(const struct interface *interface, const char *version);
