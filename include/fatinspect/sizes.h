/* Sizes: how many bytes of GPU code each target, kind, file, fatbin and kernel uses. */
#ifndef FATINSPECT_SIZES_H
#define FATINSPECT_SIZES_H

#include "file.h"

FATINSPECT_BEGIN_C

/** The size tables of some files. */
typedef struct fatinspect_sizes fatinspect_sizes;
/** One row of a size table. */
typedef struct fatinspect_size_row fatinspect_size_row;

/**
 * The tables. Targets are sorted oldest first, and the rows of other tables largest first. Each
 * comment says what fatinspect_size_row_count() and fatinspect_size_row_note() give.
 */
typedef enum fatinspect_table {
    /** Counts images. The note says what would be lost without the target. */
    FATINSPECT_BY_TARGET = 0,
    FATINSPECT_BY_KIND = 1, /**< Counts images. */
    /** Counts images. The note warns if the file is near the linker's limit of 2 GB. */
    FATINSPECT_BY_FILE = 2,
    /** Counts images. With FATINSPECT_SIZE_KERNELS, the note names the largest kernel. */
    FATINSPECT_BY_FATBIN = 3,
    FATINSPECT_BY_KERNEL = 4, /**< Counts copies. The note is the demangled name. */
    /** One row for all instances of a template. Counts copies. */
    FATINSPECT_BY_FAMILY = 5,
    /**
     * Kernels that are stored more than once for one target. The count and the sizes are those of
     * the extra copies.
     */
    FATINSPECT_BY_DUPLICATE = 6,
    /** Counts images. See fatinspect_fatbin_source(). Since 1.1. */
    FATINSPECT_BY_SOURCE = 7
} fatinspect_table;

/** Flags of fatinspect_sizes_new(). */
enum {
    /** Fill the three tables of kernels. This decodes every image. */
    FATINSPECT_SIZE_KERNELS = 1 << 0,
    FATINSPECT_SIZE_LOSSES = 1 << 1, /**< Write the notes in the table of targets. */
    FATINSPECT_SIZE_SOURCES = 1 << 7 /**< Fill the table of source files. Since 1.1. */
};

/**
 * Adds up the sizes of some files. Without flags, only headers are read. Returns NULL on failure.
 * Free the result with fatinspect_sizes_free().
 */
FATINSPECT_API fatinspect_sizes *fatinspect_sizes_new(const fatinspect_file *const *files,
                                                      size_t count, unsigned flags,
                                                      fatinspect_error **error);
/** Frees the tables and their rows. Accepts NULL. */
FATINSPECT_API void fatinspect_sizes_free(fatinspect_sizes *sizes);
/**
 * Gets one row of a table. Returns NULL if `index` is past the end. The result lives as long as
 * `sizes`.
 */
FATINSPECT_API const fatinspect_size_row *
fatinspect_sizes_row(const fatinspect_sizes *sizes, fatinspect_table table, size_t index);
/**
 * Gets the first error in an image of file number `file`, or NULL. The kernels of that image are
 * not in the tables. The result lives as long as `sizes`.
 */
FATINSPECT_API const fatinspect_error *fatinspect_sizes_error(const fatinspect_sizes *sizes,
                                                              size_t file);
/**
 * Writes a size to `buffer` in the form of the library's messages, such as "1.5 MB". A text that
 * does not fit in `size` bytes is cut. Returns `buffer`.
 */
FATINSPECT_API char *fatinspect_size_in_words(uint64_t bytes, char *buffer, size_t size);
/**
 * Parses a size such as "0", "500MB" or "1.5 GiB". Returns false if `text` is not a size.
 * Since 1.1.
 */
FATINSPECT_API bool fatinspect_size_from_words(const char *text, uint64_t *bytes);
/**
 * Gets what the row is about: a target, a kind, a file, a fatbin or a kernel. The result lives as
 * long as `row`.
 */
FATINSPECT_API const char *fatinspect_size_row_label(const fatinspect_size_row *row);
/** Gets the note of the row, or NULL. See fatinspect_table. The result lives as long as `row`. */
FATINSPECT_API const char *fatinspect_size_row_note(const fatinspect_size_row *row);
/** Counts the row's images or copies. See fatinspect_table. */
FATINSPECT_API uint64_t fatinspect_size_row_count(const fatinspect_size_row *row);
/**
 * Gets the row's bytes in the file. For kernels, this is an estimate: their share of the compressed
 * image.
 */
FATINSPECT_API uint64_t fatinspect_size_row_stored(const fatinspect_size_row *row);
/** Gets the row's bytes after decompression. */
FATINSPECT_API uint64_t fatinspect_size_row_expanded(const fatinspect_size_row *row);

FATINSPECT_END_C

#endif
