/* cli/records/csv_cell.h: what a cell's text may be read as. */
#pragma once
#include "json/json.h"

typedef enum {
    READS_TEXT = 0,
    READS_BOOLEAN = 1,
    READS_POINT = 2, /* A number like 1,234.5. */
    READS_COMMA = 4, /* A number like 1.234,5. */
    READS_NUMBER = READS_POINT | READS_COMMA,
    READS_ANY = READS_BOOLEAN | READS_NUMBER,
} Reading;

/* Every Reading that fits. None does for a code whose digits a number would not keep, such as
 * 00501, +4420 or 12345678901234567890. */
unsigned cell_readings(Slice cell);
/* Whether READS_POINT and READS_COMMA, if both fit, give different numbers. */
bool cell_has_mark(Slice cell);
/* Under one Reading that fits. Text is borrowed. */
Json cell_value(Slice cell, Reading reading);
