/* cli/fields.h: the fields of a server's report, as a table's cells need them. */
#pragma once
#include "json/json.h"

/* 0 if there is none. */
double number_at(Json object, const char *name);
/* Strings as they are, and other values as JSON. */
const char *text_at(Arena *arena, Json object, const char *name);
const char *joined(Arena *arena, Json array, const char *separator);
