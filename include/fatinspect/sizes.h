/* Where the bytes go: by target, kind, file, fatbin and kernel. */
#ifndef FATINSPECT_SIZES_H
#define FATINSPECT_SIZES_H

#include "file.h"

FATINSPECT_BEGIN_C

/** Where the bytes of some files go. */
typedef struct fatinspect_sizes fatinspect_sizes;
typedef struct fatinspect_size_row fatinspect_size_row;

/** Targets come oldest first; the rows of other tables, largest first. */
typedef enum fatinspect_table {
    FATINSPECT_BY_TARGET = 0, /**< Counts images. The note says what dropping it would cost. */
    FATINSPECT_BY_KIND = 1,   /**< Counts images. */
    FATINSPECT_BY_FILE = 2,   /**< Counts images. The note warns near the 2 GB link limit. */
    FATINSPECT_BY_FATBIN = 3, /**< Counts images. With kernels, the note names the largest. */
    FATINSPECT_BY_KERNEL = 4, /**< Counts copies. The note is the demangled name. */
    FATINSPECT_BY_FAMILY = 5, /**< Template instances together. Counts copies. */
    /** Kernels stored more than once for one target. Counts and sizes the surplus copies. */
    FATINSPECT_BY_DUPLICATE = 6,
    FATINSPECT_BY_SOURCE = 7 /**< Counts images; see fatinspect_fatbin_source(). Since 1.1. */
} fatinspect_table;

/** Flags of fatinspect_sizes_new(). */
enum {
    FATINSPECT_SIZE_KERNELS = 1 << 0, /**< Decode every image, for the three tables of kernels. */
    FATINSPECT_SIZE_LOSSES = 1 << 1,  /**< Work out the notes on targets. */
    FATINSPECT_SIZE_SOURCES = 1 << 7  /**< Fill the table of source files. Since 1.1. */
};

/** Adds up the sizes of some files. Without flags it reads only their headers. */
FATINSPECT_API fatinspect_sizes *fatinspect_sizes_new(const fatinspect_file *const *files,
                                                      size_t count, unsigned flags,
                                                      fatinspect_error **error);
/** Frees the tables, and their rows. */
FATINSPECT_API void fatinspect_sizes_free(fatinspect_sizes *sizes);
/** One row of a table. */
FATINSPECT_API const fatinspect_size_row *
fatinspect_sizes_row(const fatinspect_sizes *sizes, fatinspect_table table, size_t index);
/** The first error in an image of the file with this index, whose kernels are then left out. */
FATINSPECT_API const fatinspect_error *fatinspect_sizes_error(const fatinspect_sizes *sizes,
                                                              size_t file);
/**
 * Writes a size as the library's messages do, such as "1.5 MB", cut to `size`. Returns `buffer`.
 */
FATINSPECT_API char *fatinspect_size_in_words(uint64_t bytes, char *buffer, size_t size);
/** Reads a size such as "0", "500MB" or "1.5 GiB". False if it is none. Since 1.1. */
FATINSPECT_API bool fatinspect_size_from_words(const char *text, uint64_t *bytes);
/** What the row is about: a target, a kind, a file, a fatbin or a kernel. */
FATINSPECT_API const char *fatinspect_size_row_label(const fatinspect_size_row *row);
/** More about the row, as fatinspect_table describes; or NULL. */
FATINSPECT_API const char *fatinspect_size_row_note(const fatinspect_size_row *row);
/** How many images or copies it stands for, as fatinspect_table describes. */
FATINSPECT_API uint64_t fatinspect_size_row_count(const fatinspect_size_row *row);
/** Its bytes in the file. For kernels, an estimate: their share of the compressed image. */
FATINSPECT_API uint64_t fatinspect_size_row_stored(const fatinspect_size_row *row);
/** Its bytes once decompressed. */
FATINSPECT_API uint64_t fatinspect_size_row_expanded(const fatinspect_size_row *row);

FATINSPECT_END_C

#endif
