#include "cli/records/csv_cell.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

enum { NUMBER_SIZE_MAX = 64, EXACT_DIGITS = 15 };

/* A number as strtod reads it, built while `rest` is consumed. */
typedef struct {
    Slice rest;
    char text[NUMBER_SIZE_MAX + 1];
    size_t size;
} Scan;

static bool skip(Scan *scan, Slice prefix) {
    if (!slice_starts_with(scan->rest, prefix))
        return false;
    scan->rest = slice_skip(scan->rest, prefix.size);
    return true;
}

static bool take(Scan *scan, Slice prefix, char as) {
    if (!skip(scan, prefix))
        return false;
    scan->text[scan->size++] = as;
    return true;
}

static size_t take_digits(Scan *scan) {
    size_t count = 0;
    while (count < scan->rest.size && isdigit((uint8_t)scan->rest.data[count]))
        scan->text[scan->size++] = scan->rest.data[count++];
    scan->rest = slice_skip(scan->rest, count);
    return count;
}

/* Not a plain space, which sets out telephone numbers more often than thousands. */
static bool skip_group_mark(Scan *scan, Reading reading) {
    return scan->rest.size && (skip(scan, reading == READS_POINT ? SLICE(",") : SLICE(".")) ||
                               skip(scan, SLICE("\u00A0")) || skip(scan, SLICE("\u202F")));
}

static bool scan_number(Slice cell, Reading reading, Scan *scan) {
    scan->rest = cell;
    scan->size = 0;
    if (cell.size > NUMBER_SIZE_MAX)
        return false;
    if (!take(scan, SLICE("-"), '-'))
        take(scan, SLICE("\u2212"), '-');
    bool from_zero = slice_starts_with(scan->rest, SLICE("0"));
    size_t leading = take_digits(scan), digits = leading;
    if (from_zero && leading > 1)
        return false;
    /* Four groups joined by points are more likely a network address. */
    size_t groups_max = reading == READS_COMMA ? 2 : 5;
    for (size_t groups = 0; skip_group_mark(scan, reading); groups++, digits += 3)
        if (!leading || leading > 3 || from_zero || groups == groups_max || take_digits(scan) != 3)
            return false;
    bool fraction = take(scan, reading == READS_POINT ? SLICE(".") : SLICE(","), '.');
    if (fraction ? !take_digits(scan) : !digits)
        return false;
    bool exponent = take(scan, SLICE("e"), 'e') || take(scan, SLICE("E"), 'e');
    if (exponent) {
        if (!take(scan, SLICE("-"), '-'))
            take(scan, SLICE("+"), '+');
        if (!take_digits(scan))
            return false;
    }
    scan->text[scan->size] = 0;
    if (scan->rest.size)
        return false;
    if (exponent)
        return isfinite(strtod(scan->text, NULL));
    return digits <= EXACT_DIGITS || fabs(strtod(scan->text, NULL)) < 0x1p53;
}

bool cell_has_mark(Slice cell) {
    return memchr(cell.data, '.', cell.size) || memchr(cell.data, ',', cell.size);
}

unsigned cell_readings(Slice cell) {
    cell = slice_trim(cell);
    if (slice_is_nocase(cell, "true") || slice_is_nocase(cell, "false"))
        return READS_BOOLEAN;
    Scan scan;
    return (scan_number(cell, READS_POINT, &scan) ? READS_POINT : 0) |
           (scan_number(cell, READS_COMMA, &scan) ? READS_COMMA : 0);
}

Json cell_value(Slice cell, Reading reading) {
    if (reading == READS_BOOLEAN)
        return json_boolean(slice_is_nocase(slice_trim(cell), "true"));
    Scan scan;
    if (reading != READS_TEXT && scan_number(slice_trim(cell), reading, &scan))
        return json_number(strtod(scan.text, NULL));
    return json_string(cell);
}
