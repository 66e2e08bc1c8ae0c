/* Decodes just enough machine code (SASS) to decide whether a kernel does any work. */
#pragma once

#include "core/image/code.h"

enum {
    FIRST_WIDE_ARCH = 70, /* from Volta on, instructions have 128 bits and start with the opcode */
    INSTRUCTION_SIZE = 16,
    OPCODE_MASK = 0x1ff, /* the three bits above these give the form of the operands */
};

/* Sets the kernel's `body` and `is_straight`. */
void fatinspect_sass_judge(struct bytes text, unsigned arch, fatinspect_kernel *kernel);
