/* Formats sizes, versions and GPUs as short texts, and escapes names so they are safe to print. */
#pragma once

#include <fatinspect.h>

#define PRINTF_LIKE(format_at, first) __attribute__((format(printf, format_at, first)))

/* A short string returned by value, for use as `size_text(n).s` in a call. */
struct label {
    char s[192];
};

PRINTF_LIKE(1, 2) struct label label_of(const char *format, ...);
/* Adds `text`, after `separator` unless the label is empty. */
void label_append(struct label *label, const char *separator, const char *text);
struct label size_text(uint64_t bytes);
struct label count_text(uint64_t count, const char *noun);
/* Rounded, such as "40 s" or "22 min". */
struct label duration_text(double seconds);
struct label version_text(unsigned version);
/* Such as "550"; or the CUDA version, where its branch is not known. */
struct label branch_text(unsigned cuda_version);
/* Such as "driver 550 (CUDA 12.4)". */
struct label driver_text(unsigned cuda_version);
/* Such as "device 0, NVIDIA H100 (sm_90), driver 580 (CUDA 13.0)". */
struct label device_text(const fatinspect_device *device);
/* Such as "error 209, no kernel image is available for execution on the device". */
struct label cuda_error_text(int cuda_error);

/* Whether two strings are equal, or both are NULL. */
bool same_text(const char *a, const char *b);

/* Whether all of `text` is safe to show. A name from a file could steer a terminal. */
bool is_plain(const char *text);
/* A copy to free, with each byte that is not safe to show written as \xNN. */
char *plain_copy(const char *text);
