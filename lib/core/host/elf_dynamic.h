/* The dynamic segment of a 64-bit ELF file. */
#pragma once

#include "core/host/elf_handle.h"
#include "core/host/layout.h"

/* Reads the file's linkage, and relocates its records if the layout says that they are resolved. */
bool fatinspect_elf_dynamic_read(struct host_reader *host, struct elf_handle *handle,
                                 struct mapping segment, fatinspect_error **error);
