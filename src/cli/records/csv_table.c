#include "cli/records/csv_table.h"

#include <ctype.h>

#include "base/encoding.h"
#include "base/human.h"
#include "base/map.h"
#include "cli/records/csv_cell.h"
#include "cli/records/csv_layout.h"
#include "partition/item.h"
#include "json/build.h"

enum { QUOTED_CELL_MAX = 40 };

/* A cell, kept for a message. */
typedef struct {
    uint64_t line;
    Slice text;
} Witness;

typedef struct {
    Slice name;
    bool as_text;      /* Whatever it holds. */
    unsigned readings; /* Those that fit every cell so far. */
    uint64_t numbers, others;
    Witness marked; /* The first number with a point or a comma. */
    Witness other;  /* The first cell that is no number. */
    Reading reading;
} Column;

struct CsvTable {
    Source *source;
    const RecordOptions *options;
    Arena *arena;
    CsvLayout layout;
    Column *columns;
    size_t column_count, fields_min;
    NumberList skipped, kept;

    Progress progress;
    uint64_t row_count, first_line;
    size_t first_values; /* The numbers and booleans of the first row, in any column. */
    uint64_t totals_rows,
        totals_line; /* Rows led by a word like "Total"; the line if it is last. */

    RecordVisitor visit;
    void *context;
};

static bool is_listed(const NumberList *lines, uint64_t line) {
    LIST_EACH (listed, lines)
        if (*listed == line)
            return true;
    return false;
}

static bool is_data(const CsvTable *table, const CsvRow *row) {
    return row->line > table->layout.header_line && !is_listed(&table->skipped, row->line);
}

static bool is_null(const CsvTable *table, Slice cell) {
    LIST_EACH (text, &table->options->null_texts)
        if (slice_equal(*text, cell))
            return true;
    return false;
}

static void witness(CsvTable *table, Witness *kept, const CsvRow *row, Slice cell) {
    cell = slice_head(cell, utf8_valid_size(slice_head(cell, QUOTED_CELL_MAX)));
    if (!kept->line)
        *kept = (Witness){row->line, arena_copy(table->arena, cell)};
}

static void survey_cell(CsvTable *table, Column *column, const CsvRow *row, Slice cell) {
    unsigned readings = column->as_text ? READS_TEXT : cell_readings(cell);
    column->readings &= readings;
    if (readings & READS_NUMBER) {
        column->numbers++;
        if (!column->marked.line && cell_has_mark(cell))
            witness(table, &column->marked, row, cell);
    } else if (!column->others++) {
        witness(table, &column->other, row, cell);
    }
}

static bool is_led_by_total(const CsvRow *row) {
    Slice word = {0};
    for (size_t i = 0; !word.size; i++)
        word = slice_trim(row->cells[i]);
    word = slice_head(word, word.size - slice_ends_with(word, SLICE(":")));
    return slice_is_nocase(word, "total") || slice_is_nocase(word, "totals") ||
           slice_is_nocase(word, "grand total") || slice_is_nocase(word, "sum");
}

static bool check_width(const CsvTable *table, const CsvRow *row, Error *error) {
    size_t count = row->count;
    while (count > table->column_count && !slice_trim(row->cells[count - 1]).size)
        count--;
    if (count >= table->fields_min && count <= table->column_count)
        return true;
    const char *hint = count > table->column_count ? "A field that holds the delimiter needs quotes"
                       : slice_starts_with(row->cells[0], SLICE("```")) ? "Take the code fence out"
                                                                        : "Add the missing ones";
    return error_bad_request(error,
                             "The row has %s, but the header has %zu. %s, or give "
                             "--skip-line %llu.",
                             human_counted(row->scratch, (double)count, "field"), table->fields_min,
                             hint, (unsigned long long)row->line);
}

static RowOutcome survey_row(void *context, const CsvRow *row, Error *error) {
    CsvTable *table = context;
    if (!is_data(table, row))
        return ROW_NEXT;
    if (!check_width(table, row, error))
        return ROW_FAILED;
    for (size_t i = 0; i < MIN_OF(row->count, table->column_count); i++) {
        Slice cell = row->cells[i];
        if (!utf8_is_valid(cell)) {
            (void)error_bad_request(error, NOT_UTF8);
            return ROW_FAILED;
        }
        if (slice_trim(cell).size && !is_null(table, cell))
            survey_cell(table, &table->columns[i], row, cell);
        table->first_values += !table->row_count && cell_readings(cell);
    }
    if (!table->row_count++)
        table->first_line = row->line;
    table->totals_line = is_led_by_total(row) ? row->line : 0;
    table->totals_rows += table->totals_line != 0;
    if (table->row_count % 1024 == 0 && progress_is_due(&table->progress))
        progress_show(&table->progress, "Typing the columns of %s: %.0f%%", table->source->name,
                      100 * source_fraction(table->source));
    return ROW_NEXT;
}

/* A code such as 00501 or 12B: no sign that the column was meant as numbers. */
static bool is_code(Slice text) {
    for (size_t i = 0; i < text.size; i++)
        if (!isalnum((uint8_t)text.data[i]) && (i || text.data[i] != '+'))
            return false;
    return strpbrk(text.data, "0123456789") != NULL;
}

/* If the first row alone spoils more columns of numbers than it has values, one of those. */
static const Column *spoiled_by_units(const CsvTable *table) {
    const Column *first = NULL;
    size_t spoiled = 0;
    for (const Column *column = table->columns; column < table->columns + table->column_count;
         column++)
        if (column->numbers >= 2 && column->others == 1 &&
            column->other.line == table->first_line && !is_code(column->other.text) && !spoiled++)
            first = column;
    return spoiled > table->first_values ? first : NULL;
}

static bool check_odd_rows(const CsvTable *table, Error *error) {
    unsigned long long last = table->totals_line, first = table->first_line;
    if (table->totals_rows == 1 && last && table->row_count > 1 && !is_listed(&table->kept, last))
        return source_fault(table->source, last, error,
                            "This row looks like totals rather than data. Give --skip-line %llu, "
                            "or --keep-line %llu.",
                            last, last);
    const Column *column = spoiled_by_units(table);
    return !column || is_listed(&table->kept, first) ||
           source_fault(table->source, first, error,
                        "This row has '%s' where the column '%s' has numbers, so it looks like "
                        "units or a second header. Give --skip-line %llu, or --keep-line %llu, or "
                        "--null if that means no value.",
                        column->other.text.data, column->name.data, first, first);
}

/* The decimal marks that the file is known to use, from the option or from its plain cases. */
static unsigned known_marks(const CsvTable *table) {
    if (table->options->decimal)
        return table->options->decimal[0] == ',' ? READS_COMMA : READS_POINT;
    unsigned marks = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        const Column *column = &table->columns[i];
        if (column->readings == READS_POINT ||
            (column->readings == READS_COMMA && table->layout.delimiter != ','))
            marks |= column->readings;
    }
    return marks;
}

static void note_text_column(const Column *column, const Witness *cause, const char *remedy) {
    terminal_line(stderr, "Note: the column '%s' is text, because line %llu has '%s'. %s",
                  column->name.data, (unsigned long long)cause->line, cause->text.data, remedy);
}

static bool type_numbers(const CsvTable *table, Column *column, unsigned marks, Error *error) {
    unsigned readings = column->readings;
    char delimiter = table->layout.delimiter;
    if (table->options->decimal || (readings == READS_NUMBER && marks))
        readings &= marks;
    else if (readings == READS_COMMA && delimiter == ',') /* "1,2" may well be a list. */
        readings = READS_TEXT;
    if (readings == READS_NUMBER && delimiter != ';' && !strchr(column->marked.text.data, ','))
        readings = READS_POINT;
    if (readings == READS_NUMBER)
        return source_fault(table->source, column->marked.line, error,
                            "In the column '%s', %s may have a decimal mark or a thousands mark. "
                            "Give the decimal mark with --decimal . or --decimal , or keep the "
                            "column as it is with --text.",
                            column->name.data, column->marked.text.data);
    if (readings == READS_TEXT)
        note_text_column(column, &column->marked, "If that is a number, give its --decimal mark.");
    column->reading = (Reading)readings;
    return true;
}

static bool type_columns(const CsvTable *table, Error *error) {
    unsigned marks = known_marks(table);
    for (Column *column = table->columns; column < table->columns + table->column_count; column++) {
        if (column->as_text)
            continue;
        if (column->readings == READS_BOOLEAN)
            column->reading = READS_BOOLEAN;
        else if (column->readings && !column->marked.line)
            column->reading = READS_POINT;
        else if (column->readings && !type_numbers(table, column, marks, error))
            return false;
        else if (!column->readings && column->numbers && !column->others)
            note_text_column(column, &column->marked, "Other rows use another decimal mark.");
        else if (column->others && column->numbers >= column->others &&
                 !is_code(column->other.text))
            note_text_column(column, &column->other, "If that means no value, give it to --null.");
    }
    return true;
}

static void respell(CsvTable *table, Slice spelling) {
    Column *alike = NULL;
    for (Column *column = table->columns; column < table->columns + table->column_count; column++) {
        if (slice_equal(column->name, spelling))
            return;
        if (!alike && slice_is_nocase(column->name, spelling.data))
            alike = column;
    }
    if (!alike)
        return;
    terminal_line(stderr, "Note: the column '%s' is taken as '%s'.", alike->name.data,
                  spelling.data);
    alike->name = spelling;
}

static bool keep_as_text(CsvTable *table, const char *name) {
    bool found = false;
    for (size_t i = 0; i < table->column_count; i++)
        if (slice_is_nocase(table->columns[i].name, name))
            found = table->columns[i].as_text = true;
    return found;
}

static bool name_columns(CsvTable *table, const SliceList *spellings, Error *error) {
    table->column_count = table->layout.names.count;
    table->columns = ARENA_ARRAY(table->arena, Column, table->column_count);
    Map names = {0};
    for (size_t i = 0; i < table->column_count; i++) {
        Slice name = table->layout.names.items[i];
        if (name.size)
            table->fields_min = i + 1;
        else
            name = arena_printf(table->arena, "column%zu", i + 1);
        if (!map_add(&names, table->arena, name))
            return source_fault(table->source, table->layout.header_line, error,
                                "The header names two columns '%s'.", name.data);
        table->columns[i] = (Column){name, .readings = READS_ANY};
    }
    LIST_EACH (spelling, spellings)
        respell(table, arena_copy(table->arena, *spelling));
    keep_as_text(table, "id");
    LIST_EACH (name, &table->options->text_columns)
        if (!keep_as_text(table, name->data))
            return error_bad_request(error, "--text: %s has no column '%s'.", table->source->name,
                                     name->data);
    return true;
}

static bool parse_lines(Arena *arena, const SliceList *texts, NumberList *lines, Error *error) {
    LIST_EACH (text, texts) {
        int64_t line;
        if (!slice_to_int(*text, &line) || line < 1)
            return error_bad_request(error, "'%s' is not a line number.", text->data);
        LIST_PUSH(arena, lines, (uint64_t)line);
    }
    return true;
}

static bool each_row(CsvTable *table, RowVisitor visit, Error *error) {
    return csv_rows_each(table->source, table->layout.delimiter, table->layout.header_line, visit,
                         table, error);
}

CsvTable *csv_table_open(Source *source, const RecordOptions *options, const SliceList *spellings,
                         Arena *arena, Error *error) {
    CsvTable *table = ARENA_NEW(arena, CsvTable);
    *table = (CsvTable){source, options, arena};
    Slice decimal = slice_of(options->decimal);
    bool ok = (!decimal.data || slice_is(decimal, ".") || slice_is(decimal, ",") ||
               error_bad_request(error, "--decimal takes . or , alone.")) &&
              parse_lines(arena, &options->skipped_lines, &table->skipped, error) &&
              parse_lines(arena, &options->kept_lines, &table->kept, error) &&
              csv_layout_find(source, options, arena, &table->layout, error) &&
              name_columns(table, spellings, error) && each_row(table, survey_row, error);
    progress_clear(&table->progress);
    return ok && check_odd_rows(table, error) && type_columns(table, error) ? table : NULL;
}

static RowOutcome convert_row(void *context, const CsvRow *row, Error *error) {
    CsvTable *table = context;
    if (!is_data(table, row))
        return ROW_NEXT;
    JsonBuilder object = json_builder(row->scratch);
    json_open_object(&object);
    for (size_t i = 0; i < MIN_OF(row->count, table->column_count); i++) {
        const Column *column = &table->columns[i];
        Slice cell = row->cells[i];
        if (is_null(table, cell))
            json_put(&object, column->name, json_null());
        else if ((column->reading == READS_TEXT ? cell : slice_trim(cell)).size)
            json_put(&object, column->name, cell_value(cell, column->reading));
    }
    Record record = {json_finish(&object), row->line, source_fraction(table->source), row->scratch};
    return table->visit(table->context, &record, error) ? ROW_NEXT : ROW_FAILED;
}

bool csv_table_each(CsvTable *table, RecordVisitor visit, void *context, Error *error) {
    table->visit = visit;
    table->context = context;
    return each_row(table, convert_row, error);
}
