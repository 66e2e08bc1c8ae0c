/* Finds evidence within one fatbin that its code is meant for other GPUs. */
#pragma once

#include "core/kernel/census.h"
#include "core/kernel/traits.h"

/* The oldest and the newest of a fatbin's targets. */
struct arch_range fatinspect_fatbin_archs(const fatinspect_fatbin *fatbin);

/* For a fatbin with no code for the GPU of the census. It may find FATINSPECT_EVIDENCE_NONE. */
bool fatinspect_find_sign(const fatinspect_fatbin *fatbin, const struct traits *traits,
                          const struct census *census, struct decoder *decoder,
                          fatinspect_evidence *evidence, fatinspect_error **error);
/* Whether each of its kernels runs from another fatbin, which the host code can take instead. */
bool fatinspect_has_stand_ins(const fatinspect_fatbin *fatbin, const struct traits *traits,
                              const struct census *census);
