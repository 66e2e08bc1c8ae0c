/* The records of a zip file, as PKWARE's APPNOTE.TXT defines them. */
#pragma once

#define END_MAGIC "PK\5\6"
#define END64_MAGIC "PK\6\6"
#define LOCATOR_MAGIC "PK\6\7"
#define ENTRY_MAGIC "PK\1\2"
#define LOCAL_MAGIC "PK\3\4"

enum {
    END_SIZE = 22,
    END64_SIZE = 56,
    LOCATOR_SIZE = 20,
    ENTRY_SIZE = 46,
    LOCAL_SIZE = 30,
    MADE_ON_UNIX = 3,
    ZIP64_RECORD = 1 /* among the extra ones of an entry */
};

/* Offsets in an entry of the directory. */
enum {
    AT_SYSTEM = 5,
    AT_VERSION_NEEDED = 6,
    AT_FLAGS = 8,
    AT_METHOD = 10,
    AT_CRC = 16,
    AT_STORED_SIZE = 20,
    AT_SIZE = 24,
    AT_NAME_SIZE = 28,
    AT_EXTRA_SIZE = 30,
    AT_COMMENT_SIZE = 32,
    AT_MODE = 40,
    AT_OFFSET = 42
};
