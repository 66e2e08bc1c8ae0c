/* An ELF file with smaller fatbins. docs/slimming.md describes the method. */
#pragma once

#include "rewrite/job.h"

/* `containers` has the new form of each fatbin that is not embedded. `mark` may be empty. */
/* `held_back` counts the zeros that stay for the sake of fatbins that cannot move. */
bool fatinspect_elf_rewrite(const fatinspect_file *file, const struct patchwork *containers,
                            struct bytes mark, struct patchwork *result, uint64_t *held_back,
                            fatinspect_error **error);
