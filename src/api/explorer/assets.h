/* api/explorer/assets.h: the Data Explorer's files. explorer/build.js writes the table. */
#pragma once
#include "base/slice.h"

typedef struct {
    const char *name, *media_type, *etag;
    Slice content;
} Asset;

/* Ends with a row that has no name. */
extern const Asset explorer_assets[];
