/* sql/syntax/parser.h: recursive descent from tokens to an unbound tree, in which every name is an
 * EXPR_ALIAS without a source and every function an EXPR_CALL without a builtin.
 * After a fault the parser sees only the end of the text, so the rules unwind without checks. */
#pragma once
#include "base/map.h"
#include "sql/compile.h"
#include "sql/syntax/lexer.h"

/* `parameters` maps each "@name" to a Json. NULL on failure. */
MUST_USE Select *parse_query(Arena *arena, Slice query, const Map *parameters, Error *error);

/* The rest is shared by the rules for clauses and for expressions. */
typedef struct {
    Arena *arena;
    Slice query;
    const Map *parameters;
    const Token *token, *end;
    const char *consumed; /* Where the last token taken ends. */
    size_t nesting;
    uint32_t depth_seen; /* Of the deepest expression in the query being read. */
    bool failed;
    Error *error;
} Parser;

void parser_fail(Parser *parser, Slice at, DiagnosticCode code, const char *message);
void parser_unexpected(Parser *parser);
const Token *parser_take(Parser *parser);
bool parser_accept(Parser *parser, const char *spelling);
void parser_expect(Parser *parser, const char *spelling);
Slice parser_name(Parser *parser);
/* From `start` to the end of the last token taken. */
Slice parser_span(const Parser *parser, const Token *start);
/* Refuses the query if `depth` is over the limit. */
void parser_check_depth(Parser *parser, size_t depth);

static inline bool token_is(const Token *token, const char *spelling) {
    return token->spelling && token->spelling[0] == spelling[0] &&
           strcmp(token->spelling, spelling) == 0;
}

Select *parse_select(Parser *parser);
Expr *parse_expression(Parser *parser);
/* A name, followed by any properties and subscripts. */
Expr *parse_path(Parser *parser);
/* Takes a TOKEN_PARAMETER. */
Json parse_parameter(Parser *parser);
