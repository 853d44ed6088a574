#include "sql/gateway/rewrite.h"

#include <inttypes.h>

#include "json/text.h"

void write_expr(Buffer *out, const Expr *expr) {
    bool bare = expr_is_path(expr) || expr->kind == EXPR_CALL || expr->kind == EXPR_AGGREGATE;
    buffer_printf(out, bare ? "%.*s" : "(%.*s)", SLICE_ARGS(expr->text));
}

static void write_columns(Buffer *out, const Select *select,
                          void (*write_value)(Buffer *out, const Expr *expr)) {
    buffer_add_byte(out, '{');
    LIST_EACH (column, &select->columns) {
        buffer_add_text(out, column == select->columns.items ? "" : ", ");
        json_print(out, json_string(column->name));
        buffer_add_text(out, ": ");
        write_value(out, column->expr);
    }
    buffer_add_byte(out, '}');
}

void write_row(Buffer *out, const Select *select) {
    if (select->projection_kind == PROJECT_LIST)
        write_columns(out, select, write_expr);
    else if (select->projection_kind == PROJECT_VALUE)
        write_expr(out, select->columns.items[0].expr);
    else
        buffer_add(out, select->sources.items[0].alias);
}

/* Each clause starts a line, in case the text before it ends in a comment. */
static void write_from_where(Buffer *out, const Select *select) {
    buffer_printf(out, "\nFROM %.*s", SLICE_ARGS(select->from_text));
    if (select->where) {
        buffer_add_text(out, "\nWHERE ");
        write_expr(out, select->where);
    }
}

static void write_limit(Buffer *out, int64_t limit) {
    if (limit != COUNT_ABSENT)
        buffer_printf(out, "\nOFFSET 0 LIMIT %" PRId64, MIN_OF(limit, (int64_t)COUNT_MAX));
}

Slice rewrite_plain(Arena *arena, const Select *select, int64_t limit) {
    Buffer out = buffer_in(arena);
    buffer_add_text(&out, select->distinct ? "SELECT DISTINCT " : "SELECT ");
    if (select->projection_kind == PROJECT_STAR) {
        buffer_add_byte(&out, '*');
    } else {
        buffer_add_text(&out, "VALUE ");
        write_row(&out, select);
    }
    write_from_where(&out, select);
    write_limit(&out, limit);
    return buffer_slice(&out);
}

Slice rewrite_ordered(Arena *arena, const Select *select, const QueryInfo *info, Slice payload) {
    /* There is no telling how many rows make up so many distinct ones. */
    bool bounded = info->distinct == DISTINCT_NONE;
    Buffer out = buffer_in(arena);
    buffer_add_text(&out, "SELECT ");
    if (bounded && info->top != COUNT_ABSENT)
        buffer_printf(&out, "TOP %" PRId64 " ", info->top);
    buffer_printf(&out, "%.*s._rid, [", SLICE_ARGS(select->sources.items[0].alias));
    LIST_EACH (key, &info->order)
        buffer_printf(&out, "%s{\"item\": %.*s}", key == info->order.items ? "" : ", ",
                      SLICE_ARGS(key->text));
    buffer_printf(&out, "] AS orderByItems, %.*s AS payload", SLICE_ARGS(payload));
    write_from_where(&out, select);
    buffer_printf(&out, "%s (%s)", select->where ? " AND" : "\nWHERE", PLAN_RESUME_FILTER);
    if (select->projection_kind == PROJECT_VALUE) {
        buffer_add_text(&out, " AND IS_DEFINED(");
        write_row(&out, select);
        buffer_add_byte(&out, ')');
    }
    LIST_EACH (key, &info->order)
        buffer_printf(&out, "%s %.*s %s", key == info->order.items ? "\nORDER BY" : ",",
                      SLICE_ARGS(key->text), key->descending ? "DESC" : "ASC");
    if (bounded && info->limit != COUNT_ABSENT)
        write_limit(&out, info->offset + info->limit);
    return buffer_slice(&out);
}

static void write_call(Buffer *out, const char *before, const Expr *aggregate, const char *after) {
    buffer_add_text(out, before);
    write_expr(out, aggregate->operands.items[0]);
    buffer_add_text(out, after);
}

/* An average travels as a sum and a count. A minimum or maximum travels with a count, which tells
 * "no values" from "values that cannot be compared". */
static void write_partial(Buffer *out, const Expr *expr) {
    if (expr->kind != EXPR_AGGREGATE) {
        write_expr(out, expr);
    } else if (expr->aggregate == AGGREGATE_AVG) {
        write_call(out, "{\"item\": {\"sum\": SUM(", expr, "), ");
        write_call(out, "\"count\": COUNT(", expr, ")}}");
    } else if (expr->aggregate == AGGREGATE_MIN || expr->aggregate == AGGREGATE_MAX) {
        buffer_printf(out, "{\"item\": %.*s, \"item2\": {\"%s\": %.*s, ", SLICE_ARGS(expr->text),
                      expr->aggregate == AGGREGATE_MIN ? "min" : "max", SLICE_ARGS(expr->text));
        write_call(out, "\"count\": COUNT(", expr, ")}}");
    } else {
        buffer_printf(out, "{\"item\": %.*s}", SLICE_ARGS(expr->text));
    }
}

static void write_grouped_row(Buffer *out, const Select *select) {
    if (select->projection_kind == PROJECT_LIST) {
        write_columns(out, select, write_partial);
    } else if (select->aggregates.count) {
        buffer_add_byte(out, '[');
        write_partial(out, select->columns.items[0].expr);
        buffer_add_byte(out, ']');
    } else {
        write_row(out, select);
    }
}

Slice rewrite_grouped(Arena *arena, const Select *select) {
    const ExprList *keys = &select->group_by;
    bool bare = !keys->count && select->projection_kind == PROJECT_VALUE;
    Buffer out = buffer_in(arena);
    buffer_add_text(&out, bare ? "SELECT VALUE " : "SELECT ");
    LIST_EACH (key, keys) {
        buffer_add_text(&out, key == keys->items ? "[{\"item\": " : "}, {\"item\": ");
        write_expr(&out, *key);
    }
    buffer_add_text(&out, keys->count ? "}] AS groupByItems, " : "");
    write_grouped_row(&out, select);
    buffer_add_text(&out, bare ? "" : " AS payload");
    write_from_where(&out, select);
    LIST_EACH (key, keys) {
        buffer_add_text(&out, key == keys->items ? "\nGROUP BY " : ", ");
        write_expr(&out, *key);
    }
    return buffer_slice(&out);
}
