/* Expressions, by precedence climbing. */
#include "sql/syntax/parser.h"
#include <math.h>

/* Loosest first. */
typedef enum {
    LEVEL_CONDITIONAL,
    LEVEL_COALESCE,
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_PREDICATE, /* NOT, IN, BETWEEN and LIKE. */
    LEVEL_BIT_OR,
    LEVEL_BIT_XOR,
    LEVEL_BIT_AND,
    LEVEL_EQUALITY,
    LEVEL_ORDER,
    LEVEL_SHIFT,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_UNARY,
} Level;

typedef struct {
    const char *spelling;
    ExprKind kind;
    Level level; /* Of a prefix operator: that of its operand. */
} Operator;

static const Operator infixes[] = {
    {"?", EXPR_CONDITIONAL, LEVEL_CONDITIONAL},
    {"??", EXPR_COALESCE, LEVEL_COALESCE},
    {"OR", EXPR_OR, LEVEL_OR},
    {"AND", EXPR_AND, LEVEL_AND},
    {"IN", EXPR_IN, LEVEL_PREDICATE},
    {"BETWEEN", EXPR_BETWEEN, LEVEL_PREDICATE},
    {"LIKE", EXPR_LIKE, LEVEL_PREDICATE},
    {"|", EXPR_BIT_OR, LEVEL_BIT_OR},
    {"^", EXPR_BIT_XOR, LEVEL_BIT_XOR},
    {"&", EXPR_BIT_AND, LEVEL_BIT_AND},
    {"=", EXPR_EQUAL, LEVEL_EQUALITY},
    {"!=", EXPR_NOT_EQUAL, LEVEL_EQUALITY},
    {"<>", EXPR_NOT_EQUAL, LEVEL_EQUALITY},
    {"<", EXPR_LESS, LEVEL_ORDER},
    {"<=", EXPR_LESS_EQUAL, LEVEL_ORDER},
    {">", EXPR_GREATER, LEVEL_ORDER},
    {">=", EXPR_GREATER_EQUAL, LEVEL_ORDER},
    {"<<", EXPR_SHIFT_LEFT, LEVEL_SHIFT},
    {">>", EXPR_SHIFT_RIGHT, LEVEL_SHIFT},
    {">>>", EXPR_SHIFT_RIGHT_ZERO, LEVEL_SHIFT},
    {"+", EXPR_ADD, LEVEL_SUM},
    {"-", EXPR_SUBTRACT, LEVEL_SUM},
    {"||", EXPR_CONCAT, LEVEL_SUM},
    {"*", EXPR_MULTIPLY, LEVEL_PRODUCT},
    {"/", EXPR_DIVIDE, LEVEL_PRODUCT},
    {"%", EXPR_MODULO, LEVEL_PRODUCT},
};

static const Operator prefixes[] = {
    {"NOT", EXPR_NOT, LEVEL_PREDICATE},
    {"-", EXPR_NEGATE, LEVEL_UNARY},
    {"+", EXPR_PLUS, LEVEL_UNARY},
    {"~", EXPR_BIT_NOT, LEVEL_UNARY},
};

static const struct {
    const char *word;
    ExprKind kind;
} subquery_forms[] = {
    {"EXISTS", EXPR_EXISTS}, {"ARRAY", EXPR_ARRAY_SUBQUERY},
    {"FIRST", EXPR_FIRST},   {"LAST", EXPR_LAST},
    {"ALL", EXPR_ALL},
};

static const struct {
    const char *spelling;
    Json value;
} constant_words[] = {
    {"TRUE", {JSON_BOOLEAN, .boolean = true}},
    {"FALSE", {JSON_BOOLEAN, .boolean = false}},
    {"NULL", {.type = JSON_NULL}},
    {"UNDEFINED", {.type = JSON_UNDEFINED}},
};

static Expr *parse_level(Parser *parser, Level level);

static const Operator *operator_find(const Operator *table, size_t count, const Token *token) {
    for (size_t i = 0; token->spelling && i < count; i++)
        if (token_is(token, table[i].spelling))
            return &table[i];
    return NULL;
}

static Expr *node(Parser *parser, ExprKind kind) {
    Expr *expr = ARENA_NEW(parser->arena, Expr);
    expr->kind = kind;
    return expr;
}

static void deepen(Parser *parser, Expr *expr, uint32_t below) {
    expr->depth = MAX_OF(expr->depth, below + 1);
    parser->depth_seen = MAX_OF(parser->depth_seen, expr->depth);
    parser_check_depth(parser, expr->depth);
}

static void add_operand(Parser *parser, Expr *expr, Expr *operand) {
    LIST_PUSH(parser->arena, &expr->operands, operand);
    deepen(parser, expr, operand->depth);
}

static Expr *node_over(Parser *parser, ExprKind kind, Expr *operand) {
    Expr *expr = node(parser, kind);
    add_operand(parser, expr, operand);
    return expr;
}

static Expr *spanning(const Parser *parser, const Token *start, Expr *expr) {
    expr->text = parser_span(parser, start);
    return expr;
}

static Expr *constant(Parser *parser, Json value) {
    Expr *expr = node(parser, EXPR_CONSTANT);
    expr->value = value;
    return expr;
}

static void parse_list(Parser *parser, Expr *expr, const char *closer) {
    do
        add_operand(parser, expr, parse_expression(parser));
    while (parser_accept(parser, ","));
    parser_expect(parser, closer);
}

static Expr *parse_optional_list(Parser *parser, ExprKind kind, const char *closer) {
    Expr *expr = node(parser, kind);
    if (!parser_accept(parser, closer))
        parse_list(parser, expr, closer);
    return expr;
}

static Expr *parse_call(Parser *parser, ExprKind kind, Slice name) {
    parser_expect(parser, "(");
    Expr *expr = parse_optional_list(parser, kind, ")");
    expr->name = name;
    return expr;
}

static Expr *parse_object(Parser *parser) {
    Expr *expr = node(parser, EXPR_OBJECT);
    if (parser_accept(parser, "}"))
        return expr;
    SliceList names = {0};
    do {
        bool quoted = parser->token->kind == TOKEN_STRING;
        LIST_PUSH(parser->arena, &names,
                  quoted ? json_text(parser_take(parser)->value) : parser_name(parser));
        parser_expect(parser, ":");
        add_operand(parser, expr, parse_expression(parser));
    } while (parser_accept(parser, ","));
    parser_expect(parser, "}");
    expr->names = names.items;
    return expr;
}

static Expr *parse_subquery(Parser *parser, ExprKind kind) {
    Expr *expr = node(parser, kind);
    uint32_t depth_outside = parser->depth_seen;
    parser->depth_seen = 0;
    parser_expect(parser, "(");
    expr->select = parse_select(parser);
    parser_expect(parser, ")");
    deepen(parser, expr, parser->depth_seen);
    parser->depth_seen = MAX_OF(parser->depth_seen, depth_outside);
    return expr;
}

static Expr *parse_alias(Parser *parser) {
    Expr *expr = node(parser, EXPR_ALIAS);
    expr->text = expr->name = parser_name(parser);
    return expr;
}

/* What starts with a name or a keyword. */
static Expr *parse_word(Parser *parser) {
    const Token *token = parser->token;
    for (size_t i = 0; i < COUNT_OF(constant_words); i++)
        if (parser_accept(parser, constant_words[i].spelling))
            return constant(parser, constant_words[i].value);
    /* These two are not reserved, and have one spelling. */
    if (slice_is(token->text, "NaN") || slice_is(token->text, "Infinity"))
        return constant(parser,
                        json_number(*parser_take(parser)->text.data == 'N' ? NAN : INFINITY));
    if (parser_accept(parser, "UDF")) {
        parser_expect(parser, ".");
        return parse_call(parser, EXPR_UDF, parser_name(parser));
    }
    if (!token_is(token + 1, "("))
        return parse_alias(parser);
    for (size_t i = 0; i < COUNT_OF(subquery_forms); i++) {
        if (slice_is_nocase(token->text, subquery_forms[i].word)) {
            parser_take(parser);
            return parse_subquery(parser, subquery_forms[i].kind);
        }
    }
    bool reserved = token_is(token, "LEFT") || token_is(token, "RIGHT");
    return parse_call(parser, EXPR_CALL,
                      reserved ? parser_take(parser)->text : parser_name(parser));
}

static Expr *parse_atom(Parser *parser) {
    const Token *token = parser->token;
    if (token->kind == TOKEN_NUMBER || token->kind == TOKEN_STRING)
        return constant(parser, parser_take(parser)->value);
    if (token->kind == TOKEN_PARAMETER)
        return constant(parser, parse_parameter(parser));
    if (token->kind == TOKEN_NAME || token->kind == TOKEN_KEYWORD)
        return parse_word(parser);
    if (token_is(token, "("))
        return parse_subquery(parser, EXPR_SUBQUERY);
    if (parser_accept(parser, "["))
        return parse_optional_list(parser, EXPR_ARRAY, "]");
    if (parser_accept(parser, "{"))
        return parse_object(parser);
    parser_unexpected(parser);
    return constant(parser, json_undefined());
}

static Expr *parse_steps(Parser *parser, const Token *start, Expr *expr) {
    for (;; spanning(parser, start, expr)) {
        if (parser_accept(parser, ".")) {
            expr = node_over(parser, EXPR_PROPERTY, expr);
            expr->name = parser_name(parser);
        } else if (parser_accept(parser, "[")) {
            Expr *subscript = parse_expression(parser);
            parser_expect(parser, "]");
            Slice name = json_text(subscript->value);
            expr = node_over(parser, name.data ? EXPR_PROPERTY : EXPR_SUBSCRIPT, expr);
            expr->name = name;
            if (!name.data)
                add_operand(parser, expr, subscript);
        } else {
            return expr;
        }
    }
}

Expr *parse_path(Parser *parser) {
    const Token *start = parser->token;
    return parse_steps(parser, start, parse_alias(parser));
}

static Expr *parse_operand(Parser *parser) {
    const Token *start = parser->token;
    const Operator *prefix = operator_find(prefixes, COUNT_OF(prefixes), start);
    if (prefix) {
        parser_take(parser);
        return spanning(parser, start,
                        node_over(parser, prefix->kind, parse_level(parser, prefix->level)));
    }
    if (!token_is(start, "(") || token_is(start + 1, "SELECT"))
        return parse_steps(parser, start, spanning(parser, start, parse_atom(parser)));
    parser_take(parser);
    Expr *inner = parse_expression(parser);
    parser_expect(parser, ")");
    return parse_steps(parser, start, inner);
}

static Expr *parse_infix(Parser *parser, const Operator *infix, Expr *left) {
    /* A chain of ANDs or ORs is one node, so that its length is not depth. */
    bool chains = left->kind == infix->kind && (left->kind == EXPR_AND || left->kind == EXPR_OR);
    Expr *expr = chains ? left : node_over(parser, infix->kind, left);
    if (infix->kind == EXPR_IN) {
        parser_expect(parser, "(");
        parse_list(parser, expr, ")");
    } else if (infix->kind == EXPR_CONDITIONAL) {
        add_operand(parser, expr, parse_expression(parser));
        parser_expect(parser, ":");
        add_operand(parser, expr, parse_expression(parser));
    } else {
        add_operand(parser, expr, parse_level(parser, infix->level + 1));
        if (infix->kind == EXPR_BETWEEN)
            parser_expect(parser, "AND");
        if (infix->kind == EXPR_BETWEEN ||
            (infix->kind == EXPR_LIKE && parser_accept(parser, "ESCAPE")))
            add_operand(parser, expr, parse_level(parser, infix->level + 1));
    }
    return expr;
}

static Expr *parse_level(Parser *parser, Level level) {
    parser_check_depth(parser, ++parser->nesting);
    const Token *start = parser->token;
    Expr *expr = parse_operand(parser);
    for (;;) {
        bool negated = token_is(parser->token, "NOT");
        const Operator *infix = operator_find(infixes, COUNT_OF(infixes), parser->token + negated);
        if (!infix || infix->level < level || (negated && infix->level != LEVEL_PREDICATE))
            break;
        parser->token += negated;
        parser_take(parser);
        expr = spanning(parser, start, parse_infix(parser, infix, expr));
        if (negated)
            expr = spanning(parser, start, node_over(parser, EXPR_NOT, expr));
    }
    parser->nesting--;
    return expr;
}

Expr *parse_expression(Parser *parser) {
    return parse_level(parser, LEVEL_CONDITIONAL);
}
