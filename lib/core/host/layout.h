/*
 * The layout of a host binary: where it can store GPU code, and which records point to that code.
 */
#pragma once

#include "core/base/arena.h"
#include "core/base/array.h"
#include "core/io/source.h"

#define SLIM_MARK_SECTION ".note.fatinspect"
/* Old copies of fatbins that have moved, in case host code holds their addresses. */
#define KEPT_SECTION ".fatinspect.kept"

/* A stretch of the file, and the address at which it is loaded. */
struct mapping {
    uint64_t address, offset, size;
    bool writable;
};

/* A stretch of the file that may hold GPU code, and the role of any that is found there. */
struct region {
    uint64_t offset, size;
    const char *section; /* NULL in a file without sections */
    fatinspect_role role;
};

/* The CUDA runtime registers each fatbin with the driver through a record that points to it. */
struct record {
    uint64_t offset;            /* of the record */
    uint64_t pointer_address;   /* of its pointer */
    uint64_t target;            /* the address in that pointer; NO_OFFSET if in another library */
    uint64_t relocation_offset; /* of the ELF relocation that sets the pointer, or 0 */
    bool after_device_link;
};

/* What a shared library asks of the dynamic loader. */
struct linkage {
    const char *soname, *rpath, *runpath;
    ARRAY(const char *) needed;
};

/* A symbol table of a 64-bit ELF file. All zero is none. */
struct symbol_section {
    struct mapping entries, names;
    uint64_t local_count;
};

/* A section that symbols can point into. */
struct numbered_section {
    size_t index;
    struct mapping place;
};

/* All zero is empty, as for a file with no host code. */
struct layout {
    ARRAY(struct region) regions;   /* by offset */
    ARRAY(struct mapping) mappings; /* by address: ELF's loaded segments, or PE's sections */
    struct mapping record_section;  /* .nvFatBinSegment; its size is 0 if there is none */
    struct mapping module_ids;      /* __nv_module_id, likewise */
    struct mapping slim_mark;       /* SLIM_MARK_SECTION, likewise */
    ARRAY(struct record) records;   /* by address */
    bool can_have_records;          /* it is a linked 64-bit file */
    /*
     * Whether the relocations of the records were applied. Those of a large library take long to
     * read, so that is done only if a verdict depends on it, or under FATINSPECT_CHECK_RECORDS.
     */
    bool records_resolved;
    bool has_sections, has_fatbin_section, has_relocatable_section, has_managed_variables;
    bool has_tile_records;  /* it was built with nvcc --enable-tile */
    const char *other_code; /* "AMD" or "SYCL", if it has such GPU code; else NULL */
    bool lacks_device_link; /* a linked file needs the code that nvcc -dlink would have written */
    struct symbol_section symbols, dynamic_symbols;
    struct numbered_section fatbin_sections[2]; /* .nv_fatbin and __nv_relfatbin of an ELF file */
    uint64_t linked_size; /* bytes that 32-bit relocations must be able to span */
    struct linkage linkage;
};

/* One host binary as it is read. The readers fill in the last three, as far as they get. */
struct host_reader {
    const struct source *source;
    const fatinspect_options *options;
    struct arena *strings;
    struct layout *layout;
    fatinspect_format format;
    const char *machine;
};

static inline bool is_object_format(fatinspect_format format)
{
    return format == FATINSPECT_FORMAT_ELF_OBJECT || format == FATINSPECT_FORMAT_COFF_OBJECT;
}

/* Notes a section that lies within the file, if its name or `holds_data` makes it matter. */
bool fatinspect_layout_add_section(struct host_reader *host, const char *name, struct mapping place,
                                   bool holds_data, fatinspect_error **error);
/* Call it once all sections and segments have been added. */
void fatinspect_layout_sort(struct layout *layout);
/* The file offset of an address, or NO_OFFSET if the file has no bytes for it. */
uint64_t fatinspect_layout_offset(const struct layout *layout, uint64_t address);
/* Frees the regions, the mappings and the records. The rest stays. */
void fatinspect_layout_release_tables(struct layout *layout);
void fatinspect_layout_release(struct layout *layout);
