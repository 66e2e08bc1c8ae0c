/* The ELF structure of a cubin: its header, sections and notes. */
#pragma once

#include "core/image/code.h"
#include "core/io/source.h"

#define ELF_MAGIC "\177ELF"

enum {
    CUBIN_START_SIZE = 24, /* up to e_version */
    NOTE_PAYLOAD = 24      /* in a note: after three words and the owner "NVIDIA Corp" */
};

struct cubin {
    struct bytes bytes, table, names;
    size_t section_count;
};

struct section {
    uint32_t type, link, info;
    uint64_t size, flags;
    struct bytes name;
    struct bytes data; /* empty for a section that takes no room in the file */
};

/* Whether these first bytes, 20 or more, are those of a cubin. */
bool fatinspect_is_cubin(struct bytes start);
/* Whether a cubin's first bytes settle its toolkit, as they do before ABI 8. It may be 0. */
bool fatinspect_cubin_start_toolkit(struct bytes start, unsigned *toolkit);
/* Fills in what the ELF header says of the code, and fails if it is not that of a cubin. */
bool fatinspect_cubin_identify(struct bytes header, struct code *code, fatinspect_error **error);
/*
 * From ABI 8 on, .note.nv.tkinfo and .note.nv.cuinfo (or cuver) say the rest. Either may be empty.
 */
void fatinspect_cubin_read_notes(struct bytes tool_note, struct bytes cuda_note, struct code *code);

static inline bool cubin_has_notes(struct bytes start)
{
    return u8_at(start, 8) >= 8; /* its ABI version */
}

/* How many bytes the cubin at `offset` takes up; it must end by `end`. After a failure, how far it
 * was read. */
bool fatinspect_cubin_measure(const struct source *source, uint64_t offset, uint64_t end,
                              uint64_t *size, fatinspect_error **error);

/* Checks that every section lies in `bytes`, and fills in all of `code` but its kernels. */
bool fatinspect_cubin_open(struct cubin *cubin, struct bytes bytes, struct code *code,
                           fatinspect_error **error);
/* All zero for an index past the end. Its name is cut to a length that tells our prefixes apart. */
struct section fatinspect_cubin_section(const struct cubin *cubin, uint64_t index);

/* Names and sections may overlap, so the bytes that a reader goes through are counted. */
static inline uint64_t fatinspect_cubin_budget(const struct cubin *cubin)
{
    return 4 * (uint64_t)cubin->bytes.size;
}

static inline bool fatinspect_cubin_spend(uint64_t *budget, uint64_t bytes,
                                          fatinspect_error **error)
{
    if (bytes > *budget)
        return DAMAGED(error, NO_OFFSET, "the cubin's names or sections overlap");
    *budget -= bytes;
    return true;
}

enum {
    SECTION_INFO = 0x70000000
};

/*
 * Attributes of .nv.info.NAME, which is about one kernel, and of .nv.info, which is about the whole
 * cubin. The comments give the payload, or say that the record's value is used.
 */
enum {
    INFO_MAX_THREADS = 0x05,    /* the launch bound: 3 u32 */
    INFO_EXTERNS = 0x0f,        /* functions that the driver supplies: a u32 symbol for each */
    INFO_REQUIRED_BLOCK = 0x10, /* 3 u32 */
    INFO_MIN_STACK_SIZE = 0x12, /* u32 symbol, u32 bytes */
    INFO_PARAMETER = 0x17,      /* u32, u16 ordinal, u16 offset, u32 with the size in bits 18-31 */
    INFO_PARAMETER_SIZE = 0x19, /* the value is the bytes of all parameters */
    INFO_REGISTER_COUNT = 0x2f, /* u32 symbol, u32 count */
    INFO_API_VERSION = 0x37,    /* u32; each function has one */
    INFO_REQUIRED_CLUSTER = 0x3d, /* 3 u32 */
    INFO_EXPLICIT_CLUSTER = 0x3e, /* no payload; every launch must use clusters */
    /* In kernels with large parameters: u32, u16 ordinal, u16 offset, u16 size, u16 flags. */
    INFO_PARAMETER_V2 = 0x45,
    /* The value. Older cubins have the count in bits 20-26 of the sh_flags of .text.NAME. */
    INFO_BARRIER_COUNT = 0x4c
};

/*
 * One record of .nv.info or .nv.compat: a u8 format, a u8 code and a u16 value. In format 4, the
 * value is the length of a payload that follows.
 */
struct attribute {
    uint8_t code;
    uint16_t value;
    struct bytes payload;
};

/* Takes the next record off `rest`. At a record that is cut short, `rest` is left with bytes. */
bool fatinspect_cubin_attribute(struct bytes *rest, struct attribute *attribute);

/* Whether the attributes of a section .nv.compat mark an `a` target. */
bool fatinspect_compat_is_arch_specific(struct bytes compat);
