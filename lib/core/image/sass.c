#include "core/image/sass.h"

enum {
    LARGEST_SMALL = 512,
};

/*
 * Memory, texture and tensor instructions lie in a few ranges. Of those, only these are harmless.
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

static bool is_inert(struct bytes text)
{
    /* A real kernel stores its results near its end, so the search starts there. */
    for (size_t count = text.size / INSTRUCTION_SIZE; count--;)
        if (may_write(u16_at(text, count * INSTRUCTION_SIZE) & OPCODE_MASK))
            return false;
    return true;
}

static void follow_inert(struct bytes text, fatinspect_kernel *kernel)
{
    enum {
        BRA = 0x147,
        BRX = 0x149,
        EXIT = 0x14d,
        BPT = 0x15c,
        ALWAYS = 7 /* the predicate, in the top four bits of the first 16 */
    };
    bool straight = true; /* so far */
    bool ended = false;   /* the straight part, by an instruction that all threads reach */
    bool any_trap = false;
    bool any_exit = false;
    for (size_t at = 0; at < text.size; at += INSTRUCTION_SIZE) {
        unsigned opcode = u16_at(text, at) & OPCODE_MASK;
        any_trap |= opcode == BPT;
        any_exit |= opcode == EXIT;
        if (ended)
            continue;
        straight &= u16_at(text, at) >> 12 == ALWAYS && opcode != BRA && opcode != BRX;
        ended = straight && (opcode == BPT || opcode == EXIT);
        if (ended && opcode == BPT)
            kernel->body = BODY_TRAPS;
    }
    kernel->is_straight = ended;
    if (any_trap && !any_exit)
        kernel->body = BODY_TRAPS;
}

void fatinspect_sass_judge(struct bytes text, unsigned arch, fatinspect_kernel *kernel)
{
    if (arch < FIRST_WIDE_ARCH)
        kernel->body = text.size <= LARGEST_SMALL ? BODY_SMALL : BODY_REAL;
    else
        kernel->body = is_inert(text) ? BODY_INERT : BODY_REAL;
    if (kernel->body == BODY_INERT)
        follow_inert(text, kernel);
}
