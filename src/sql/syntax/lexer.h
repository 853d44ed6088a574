/* sql/syntax/lexer.h: a query's text as tokens. */
#pragma once
#include "sql/diagnostic.h"
#include "json/json.h"

typedef enum {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_KEYWORD,   /* A reserved word. */
    TOKEN_SYMBOL,    /* An operator or punctuation. */
    TOKEN_PARAMETER, /* With its @. */
    TOKEN_NUMBER,
    TOKEN_STRING,
} TokenKind;

typedef struct {
    TokenKind kind;
    Slice text;
    const char *spelling; /* Of a keyword, in upper case, or of a symbol. */
    Json value;           /* Of a number or string. */
} Token;

typedef LIST(Token) TokenList;

/* The last token is a TOKEN_END. */
MUST_USE bool lex(Arena *arena, Slice query, TokenList *tokens, Error *error);

/* The arguments for "%.*s" that quote no more of a query than a message has room for. */
#define EXCERPT_ARGS(text) SLICE_ARGS(text_excerpt(text))
Slice text_excerpt(Slice text);
