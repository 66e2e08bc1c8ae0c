#include "image/sass.h"

enum {
    FIRST_WIDE_ARCH = 70, /* from Volta on, instructions have 128 bits and start with the opcode */
    INSTRUCTION_SIZE = 16,
    OPCODE_MASK = 0x1ff, /* the three bits above these give the form of the operands */
    LARGEST_INERT = 4096,
    LARGEST_SMALL = 512,
};

/* Memory, texture and tensor instructions lie in a few ranges. Of those, only these are harmless.
 */
static bool may_write(unsigned opcode)
{
    enum {
        FIRST_MEMORY = 0x180,
        LD = 0x180,
        LDG = 0x181,
        LDC = 0x182,
        LDL = 0x183,
        STL = 0x187,
        SHFL = 0x189,
        LDCU = 0x1ac,
        S2UR = 0x1c3,
    };
    switch (opcode) {
    case LD:
    case LDG:
    case LDC:
    case LDL:
    case STL:
    case SHFL:
    case LDCU:
    case S2UR:
        return false;
    default:
        return opcode >= FIRST_MEMORY;
    }
}

enum body fatinspect_sass_body(struct bytes text, unsigned arch)
{
    if (arch < FIRST_WIDE_ARCH)
        return text.size <= LARGEST_SMALL ? BODY_SMALL : BODY_REAL;
    if (text.size > LARGEST_INERT)
        return BODY_REAL;
    for (size_t at = 0; at < text.size; at += INSTRUCTION_SIZE)
        if (may_write(u16_at(text, at) & OPCODE_MASK))
            return BODY_REAL;
    return BODY_INERT;
}
