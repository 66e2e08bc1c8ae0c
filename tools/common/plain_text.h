/* Names from a file can hold any bytes. These keep them from steering a terminal. */
#pragma once

#include "core/text/characters.h"

/* Whether all of `text` is safe to show. */
bool is_plain(const char *text);
/* A copy to free, with each byte that is not safe to show written as \xNN. */
char *plain_copy(const char *text);
