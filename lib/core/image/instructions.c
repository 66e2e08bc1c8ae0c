#include "core/image/instructions.h"

#include "core/image/ptx_lexer.h"
#include "core/image/sass.h"

/* Opcodes that show that a source could not have been built for an older GPU. */
enum {
    FULL_OPCODE_MASK = 0xfff,
    HMMA_VOLTA = 0x236,
    IMMA = 0x237,
    HMMA = 0x23c,
    DMMA = 0x23f,
    QMMA = 0x27a,
    STSM = 0x844,
    LDGSTS = 0x1ae,
    UTMALDG = 0x1b4,
    UTMASTG = 0x1b5,
    UBLKCP = 0x1ba,
    UCGABAR = 0x1c7,
    /* In the third 32-bit word of an HMMA. */
    HMMA_16816 = 1 << 11,
    HMMA_BF16_OR_TF32 = 3 << 18,
};

static unsigned arch_of_instruction(unsigned first_bits, uint32_t modifiers)
{
    switch (first_bits & FULL_OPCODE_MASK) {
    case HMMA_VOLTA:
        return FIRST_WITH_TENSOR_CORES;
    case HMMA:
        return modifiers & HMMA_BF16_OR_TF32 ? 80 : FIRST_WITH_TENSOR_CORES;
    case IMMA:
        return 72;
    case DMMA:
        return 80;
    case QMMA:
        return 89;
    case STSM:
        return 90;
    default:
        break;
    }
    switch (first_bits & OPCODE_MASK) {
    case LDGSTS:
        return 80;
    case UTMALDG:
    case UTMASTG:
    case UBLKCP:
    case UCGABAR:
        return 90;
    default:
        return 0;
    }
}

static unsigned arch_of_machine_code(struct bytes text)
{
    unsigned oldest = 0;
    size_t wide_products = 0;
    for (size_t at = 0; at + INSTRUCTION_SIZE <= text.size; at += INSTRUCTION_SIZE) {
        unsigned first_bits = u16_at(text, at);
        uint32_t modifiers = u32_at(text, at + 8);
        oldest = MAX(oldest, arch_of_instruction(first_bits, modifiers));
        wide_products += (first_bits & FULL_OPCODE_MASK) == HMMA && (modifiers & HMMA_16816);
    }
    /* HMMA.16816 came with Ampere, but the wmma API, which Volta has too, gives pairs of them. */
    return wide_products % 2 ? MAX(oldest, 80U) : oldest;
}

/* From the "Target ISA Notes" of the PTX manual. */
static const struct {
    const char *start, *part;
    unsigned arch;
} ptx_instructions[] = {
    {"tcgen05.", "", 100},
    {"wgmma.", "", 90},
    {"cp.async.bulk", "", 90},
    {"stmatrix.", "", 90},
    {"barrier.cluster", "", 90},
    {"multimem.", "", 90},
    {"mma.", ".e4m3", 89},
    {"mma.", ".e5m2", 89},
    {"cp.async", "", 80},
    {"mma.", ".m16n8k16", 80},
    {"mma.", ".m16n8k32", 80},
    {"mma.", ".m16n8k64", 80},
    {"mma.", ".bf16", 80},
    {"mma.", ".tf32", 80},
    {"mma.", ".f64", 80},
    {"wmma.", ".bf16", 80},
    {"wmma.", ".tf32", 80},
    {"wmma.", ".f64", 80},
    {"ldmatrix.", "", 75},
    {"mma.", ".m16n8k8", 75},
    {"mma.", ".m8n8k16", 75},
    {"mma.", "", FIRST_WITH_TENSOR_CORES},
    {"wmma.", "", FIRST_WITH_TENSOR_CORES},
};

/* The table starts with the newest, so the first match decides. */
static unsigned arch_of_ptx_word(struct bytes word)
{
    for (size_t i = 0; i < COUNT_OF(ptx_instructions); i++) {
        const char *start = ptx_instructions[i].start;
        const char *part = ptx_instructions[i].part;
        if (*word.data == (uint8_t)*start && bytes_match(word, 0, start, strlen(start)) &&
            memmem(word.data, word.size, part, strlen(part)))
            return ptx_instructions[i].arch;
    }
    return 0;
}

static unsigned arch_of_ptx(struct bytes body)
{
    unsigned oldest = 0;
    struct lexer lexer = {(const char *)body.data};
    while (fatinspect_lexer_next(&lexer) && lexer.at < (const char *)body.data + body.size)
        if (is_letter(*lexer.token.data))
            oldest = MAX(oldest, arch_of_ptx_word(lexer.token));
    return oldest;
}

unsigned fatinspect_kernel_oldest_arch(const fatinspect_kernel *kernel, struct target target)
{
    if (target.kind == FATINSPECT_KIND_PTX)
        return arch_of_ptx(kernel->instructions);
    return target.arch < FIRST_WIDE_ARCH ? 0 : arch_of_machine_code(kernel->instructions);
}
