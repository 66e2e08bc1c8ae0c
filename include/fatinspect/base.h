/* The version of the library, and the definitions that all other headers need. */
#ifndef FATINSPECT_BASE_H
#define FATINSPECT_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define FATINSPECT_BEGIN_C extern "C" {
#define FATINSPECT_END_C }
#else
#define FATINSPECT_BEGIN_C
#define FATINSPECT_END_C
#endif

#if defined(__GNUC__)
#define FATINSPECT_API __attribute__((visibility("default")))
#else
#define FATINSPECT_API
#endif

#define FATINSPECT_VERSION_MAJOR 1
#define FATINSPECT_VERSION_MINOR 2

FATINSPECT_BEGIN_C

/** Gets the version of the library that is in use, such as "1.2.0". The string is static. */
FATINSPECT_API const char *fatinspect_version(void);

FATINSPECT_END_C

#endif
