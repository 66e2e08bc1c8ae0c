/*
 * Measures the shortest possible time for decoding: only reads and decompresses zstd payloads.
 */
#include <fatinspect.h>

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

enum {
    MOST_THREADS = 256,
    LARGEST_IMAGE = 1 << 30 /* only the pages that are used take memory */
};

static const fatinspect_file *file;
static int fd;
static _Atomic size_t next_fatbin;
static _Atomic bool failed;

static bool expand(const fatinspect_image *image, ZSTD_DCtx *context, char *stored, char *expanded)
{
    off_t header = (off_t)fatinspect_image_field(image, FATINSPECT_FIELD_OFFSET);
    size_t size = (size_t)fatinspect_image_stored_size(image);
    uint32_t header_size;
    return pread(fd, &header_size, sizeof header_size, header + 4) == sizeof header_size &&
           pread(fd, stored, size, header + header_size) == (ssize_t)size &&
           ZSTD_decompressDCtx(context, expanded, LARGEST_IMAGE, stored, size) ==
               fatinspect_image_size(image);
}

static void *work(void *unused)
{
    ZSTD_DCtx *context = ZSTD_createDCtx();
    char *stored = malloc(LARGEST_IMAGE);
    char *expanded = malloc(LARGEST_IMAGE);
    for (const fatinspect_fatbin *fatbin; (fatbin = fatinspect_file_fatbin(file, next_fatbin++));) {
        const fatinspect_image *image;
        for (size_t i = 0; (image = fatinspect_fatbin_image(fatbin, i)); i++)
            if (fatinspect_image_compression(image) == FATINSPECT_COMPRESSION_ZSTD &&
                !(context && stored && expanded && expand(image, context, stored, expanded)))
                failed = true;
    }
    free(expanded);
    free(stored);
    ZSTD_freeDCtx(context);
    return unused;
}

int main(int argc, char **argv)
{
    long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    if (count < 1 || count > MOST_THREADS || !(file = fatinspect_file_open(argv[1], NULL, NULL)) ||
        (fd = open(argv[1], O_RDONLY)) < 0) {
        fputs("usage: zstd_alone LIBRARY THREADS\n", stderr);
        return 2;
    }
    pthread_t threads[MOST_THREADS];
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, work, NULL) != 0)
            return 1;
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return failed;
}
