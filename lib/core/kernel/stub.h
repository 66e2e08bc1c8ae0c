/*
 * The heuristic that finds stubs. A stub is a kernel that always traps, or that does nothing on one
 * architecture but does work on another.
 */
#pragma once

#include "core/image/code.h"
#include "core/index/file.h"

/* Whether a kernel may be a stub and has not yet been shown to be one. */
bool fatinspect_stub_suspected(const fatinspect_kernel *kernel);
/* Marks the kernels that need no other image to show that they are stubs. */
void fatinspect_stubs_mark_alone(struct code *code);
/* Marks each kernel that does nothing, where the images to compare it with are lost. */
void fatinspect_stubs_mark_inert(struct code *code);
/* Whether it has an effect, as far as can be told. */
bool fatinspect_kernel_works(const fatinspect_kernel *kernel);
/* Whether `other` can show that kernels of `image` are stubs. */
bool fatinspect_stub_witness(const fatinspect_image *image, const fatinspect_image *other);
/* Marks the kernels of `code` that are real in `other`. Returns whether there were any. */
bool fatinspect_stubs_mark(struct code *code, const struct code *other);
