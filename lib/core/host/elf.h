/*
 * Reads the section and segment tables of a host ELF file with libelf. core/index/ reads the
 * contents of the sections.
 */
#pragma once

#include "core/host/layout.h"

bool fatinspect_elf_read(struct host_reader *host, fatinspect_error **error);
