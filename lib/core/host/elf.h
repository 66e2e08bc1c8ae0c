/* Host ELF. libelf reads the tables, and the contents of sections are left to the index. */
#pragma once

#include "core/host/layout.h"

bool fatinspect_elf_read(struct host_reader *host, fatinspect_error **error);
