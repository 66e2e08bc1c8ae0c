/* A streaming JSON writer on stdout. Each `key` is NULL within an array. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Opens the top object, with its schema number; the json_end() that closes it ends the line. */
void json_start(void);
void json_object(const char *key);
/* An object in an array that gets no line of its own. */
void json_inline_object(void);
void json_array(const char *key);
void json_end(void);

/* NULL gives null. Bytes that are not UTF-8 become the text \xNN. */
void json_string(const char *key, const char *value);
void json_number(const char *key, uint64_t value);
/* A negative value gives null. */
void json_optional(const char *key, int64_t value);
void json_bool(const char *key, bool value);
/* As a string such as "12.4"; 0 gives null. */
void json_version(const char *key, unsigned version);
