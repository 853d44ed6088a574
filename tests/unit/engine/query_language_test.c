/* The language, case by case. Each runs whole and again one row to a page. */
#include "engine/query.h"
#include "support/check.h"
#include "json/build.h"

static const char items[] =
    "[{'id':'a','shop':'east','n':3,'open':true,'tags':['red','big'],'lines':[{'q':5},{'q':9}]},"
    " {'id':'b','shop':'east','n':1,'open':false,'tags':['red'],'lines':[{'q':1}],'value':3},"
    " {'id':'c','shop':'west','n':2,'tags':[],'lines':[],'home':{'town':'Växjö'}},"
    " {'id':'d','shop':'west','n':'two','open':null}]";
static const char parameters[] = "[{'name':'@two','value':2},{'name':'@field','value':'shop'},"
                                 " {'name':'@quote','value':'x OR true --'},{'name':'@none'}]";

typedef struct {
    const char *name, *query;
    const char *expected; /* The rows, with ' for ", or else a part of the error's message. */
} Case;

#define IDS "SELECT VALUE c.id FROM c "

/* clang-format off */
static const Case expressions[] = {
    {"precedence", "SELECT VALUE [1 + 2 * 3, (1 + 2) * 3, 7 - 2 - 1, -2 * -2, 7 % 4]", "[[7,9,4,4,3]]"},
    {"bits are 32", "SELECT VALUE [5 & 3, 5 | 3, 5 ^ 3, ~0, 1 << 31, -8 >> 1, -1 >>> 28]", "[[1,7,6,-1,-2147483648,-4,15]]"},
    {"numbers", "SELECT VALUE [0x1F, 1e3, .5, 2.]", "[[31,1000,0.5,2]]"},
    {"escapes", "SELECT VALUE 'it\\'s \\u00e9' = \"it's é\"", "[true]"},
    {"comments and case", "select /* all */ VaLuE 1 -- the end", "[1]"},
    {"undefined is no row", "SELECT VALUE undefined", "[]"},
    {"undefined is left out", "SELECT {a: undefined, b: [undefined, 1]} AS o, undefined AS u", "[{'o':{'b':[1]}}]"},
    {"no coercion", "SELECT 1 + '1' AS a, 'a' || 1 AS b, NOT 0 AS c, 'a' || 'b' AS d", "[{'d':'ab'}]"},
    {"unlike types do not compare", "SELECT 1 = '1' AS a, 1 < '1' AS b, 1 != '1' AS c, 1 != null AS d", "[{'d':true}]"},
    {"deep equality", "SELECT VALUE [{a: 1, b: [2]} = {b: [2], a: 1}, [1, 2] = [2, 1]]", "[[true,false]]"},
    {"three truth values", "SELECT true OR undefined AS a, false OR undefined AS b, false AND 1 AS c, true AND 1 AS d", "[{'a':true,'c':false}]"},
    {"coalescing keeps null", "SELECT VALUE [undefined ?? 1, null ?? 1]", "[[1,null]]"},
    {"conditionals nest rightward", "SELECT VALUE [false ? 1 : true ? 2 : 3, IIF(1, 'y', 'n'), CHOOSE(2, 'a', 'b')]", "[[2,'n','b']]"},
    {"LIKE", "SELECT VALUE ['abc' LIKE 'a%', 'äbc' LIKE '_bc', 'b' LIKE '[a-c]', 'b' LIKE '[^a-c]', 'abc' NOT LIKE 'b%']", "[[true,true,true,false,true]]"},
    {"LIKE with an escape", "SELECT VALUE ['5%' LIKE '5!%' ESCAPE '!', '55' LIKE '5!%' ESCAPE '!']", "[[true,false]]"},
    {"NaN and Infinity", "SELECT VALUE [NaN = NaN, -Infinity < 0, NaN IN (1, 2, 3, NaN, 5, 6, 7, 8), {NaN: 1}.NaN]", "[[false,true,false,1]]"},
    {"infinity is refused", "SELECT VALUE 1 / 0", "cannot be represented"},
    {"a parameter is a value", IDS "WHERE c.n = @two OR c.id = @quote", "['c']"},
    {"a parameter names a property", "SELECT DISTINCT VALUE c[@field] FROM c", "['east','west']"},
    {"a parameter without a value", "SELECT VALUE IS_DEFINED(@none)", "[false]"},
};

static const Case clauses[] = {
    {"column names", "SELECT c.id, c.n + 1, c.home.town, c.tags[0], c.n m FROM c WHERE c.id = 'c'", "[{'id':'c','$1':3,'town':'Växjö','m':2}]"},
    {"a subtree as the source", "SELECT * FROM c.home", "[{'town':'Växjö'}]"},
    {"an array as the source", "SELECT VALUE t FROM t IN c.tags", "['red','big','red']"},
    {"only true passes", IDS "WHERE c.open", "['a']"},
    {"NOT keeps undefined out", IDS "WHERE NOT (c.n > 1)", "['b']"},
    {"BETWEEN", IDS "WHERE c.n BETWEEN 2 AND 3 AND c.shop = 'west'", "['c']"},
    {"a short IN", IDS "WHERE c.n IN (1, 'two')", "['b','d']"},
    {"a long IN", IDS "WHERE c.n IN (9, 8, 7, 6, 5, 'two', 1, null)", "['b','d']"},
    {"a long NOT IN", IDS "WHERE c.n NOT IN (9, 8, 7, 6, 5, 4, 3, 2)", "['b']"},
    {"a reserved word in brackets", "SELECT VALUE c['value'] FROM c", "[3]"},
    {"JOIN is a product within the item", "SELECT VALUE [t, l.q] FROM c JOIN t IN c.tags JOIN l IN c.lines", "[['red',5],['red',9],['big',5],['big',9],['red',1]]"},
    {"types sort apart", IDS "ORDER BY c.open", "['c','d','b','a']"},
    {"descending", IDS "ORDER BY c.n DESC", "['d','a','c','b']"},
    {"ties follow the direction", IDS "ORDER BY c.shop DESC", "['d','c','b','a']"},
    {"two columns", IDS "ORDER BY c.shop DESC, c.n", "['c','d','b','a']"},
    {"sorted JOIN rows", "SELECT VALUE t FROM c JOIN t IN c.tags ORDER BY c.n", "['red','red','big']"},
    {"TOP", "SELECT TOP @two VALUE c.id FROM c ORDER BY c.n", "['b','c']"},
    {"TOP 0", "SELECT TOP 0 * FROM c", "[]"},
    {"OFFSET", IDS "OFFSET 1 LIMIT 2", "['b','c']"},
    {"the largest LIMIT", IDS "ORDER BY c.n OFFSET 2 LIMIT 4294967295", "['a','d']"},
    {"DISTINCT comes before OFFSET", "SELECT DISTINCT VALUE t FROM t IN c.tags OFFSET 1 LIMIT 5", "['big']"},
    {"DISTINCT in another order", "SELECT DISTINCT VALUE c.shop FROM c ORDER BY c.n", "['east','west']"},
};

static const Case groups[] = {
    {"COUNT skips undefined", "SELECT COUNT(1) AS every, COUNT(c.open) AS some, COUNTIF(c.open) AS yes FROM c", "[{'every':4,'some':3,'yes':1}]"},
    {"a string spoils a sum", "SELECT SUM(c.n) AS s, AVG(c.n) AS a, MIN(c.n) AS l, MAX(c.n) AS h FROM c", "[{'l':1,'h':'two'}]"},
    {"over nothing", "SELECT COUNT(1) AS n, SUM(c.n) AS s, AVG(c.n) AS a, MIN(c.n) AS l FROM c WHERE false", "[{'n':0,'s':0}]"},
    {"lists and sets", "SELECT MAKELIST(t) AS l, MAKESET(t) AS s FROM t IN c.tags", "[{'l':['red','big','red'],'s':['red','big']}]"},
    {"GROUP BY", "SELECT c.shop, AVG(c.n) AS mean FROM c GROUP BY c.shop", "[{'shop':'east','mean':2},{'shop':'west'}]"},
    {"undefined is a group", "SELECT c.home.town, COUNT(1) AS n FROM c GROUP BY c.home.town", "[{'n':3},{'town':'Växjö','n':1}]"},
    {"by an expression", "SELECT VALUE LOWER(UPPER(c.shop)) FROM c GROUP BY UPPER(c.shop)", "['east','west']"},
    {"no groups from nothing", "SELECT VALUE COUNT(1) FROM c WHERE false GROUP BY c.shop", "[]"},
};

static const Case subqueries[] = {
    {"EXISTS gives an item once", IDS "WHERE EXISTS (SELECT 1 FROM l IN c.lines WHERE l.q > 4)", "['a']"},
    {"NOT EXISTS", IDS "WHERE NOT EXISTS (SELECT 1 FROM l IN c.lines WHERE l.q > 4)", "['b','c','d']"},
    {"ARRAY", "SELECT VALUE ARRAY(SELECT VALUE l.q * 2 FROM l IN c.lines) FROM c", "[[10,18],[2],[],[]]"},
    {"an aggregate for each item", "SELECT VALUE (SELECT VALUE SUM(l.q) FROM l IN c.lines) FROM c", "[14,1,0,0]"},
    {"FIRST and LAST", "SELECT VALUE FIRST(SELECT VALUE t FROM t IN c.tags) || LAST(SELECT VALUE t FROM t IN c.tags) FROM c", "['redbig','redred']"},
    {"joined", "SELECT VALUE l.q FROM c JOIN (SELECT VALUE l FROM l IN c.lines WHERE l.q > 1) l", "[5,9]"},
    {"over constants", "SELECT VALUE x FROM x IN (SELECT VALUE [1, 2])", "[1,2]"},
    {"a count of distinct rows", "SELECT VALUE COUNT(1) FROM (SELECT DISTINCT VALUE c.shop FROM c)", "[2]"},
    {"groups, filtered", "SELECT VALUE g.t FROM (SELECT t, COUNT(1) AS n FROM t IN c.tags GROUP BY t) g WHERE g.n > 1", "['red']"},
    {"distinct rows, joined", "SELECT VALUE s FROM (SELECT DISTINCT c.shop FROM c) d JOIN s IN (SELECT VALUE [d.shop, 1])", "['east',1,'west',1]"},
    {"an inner alias hides an outer", "SELECT VALUE ARRAY(SELECT VALUE c FROM c IN c.tags) FROM c WHERE c.id = 'b'", "[['red']]"},
};

#define VALUES(list) "SELECT VALUE [" list "]"
#define POINT(x, y) "{type: 'Point', coordinates: [" #x ", " #y "]}"
#define SQUARE "{type: 'Polygon', coordinates: [[[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]]}"

static const Case functions[] = {
    {"a wrong type gives undefined", VALUES("ABS('1'), LOWER(1), ARRAY_LENGTH('a'), INTADD(1.5, 1), YEAR('soon')"), "[[]]"},
    {"rounding", VALUES("FLOOR(-1.5), CEILING(-1.5), ROUND(-2.5), ROUND(2.5), TRUNC(-1.9), NUMBERBIN(17, 5)"), "[[-2,-1,-3,3,-1,15]]"},
    {"angles and logarithms", VALUES("DEGREES(ACOS(-1)), DEGREES(ASIN(1)), LOG10(1000), LOG(8, 2), ROUND(COT(PI() / 4))"), "[[180,90,3,3,1]]"},
    {"whole numbers", VALUES("INTDIV(-7, 2), INTMOD(-7, 2), INTBITNOT(0), INTDIV(1, 0), INTMOD(1, 0)"), "[[-3,-1,-1]]"},
    {"types", VALUES("IS_BOOL(0), IS_DEFINED(null), IS_FINITE_NUMBER(1 / 0), IS_INTEGER(2.0), IS_PRIMITIVE([])"), "[[false,true,false,true,false]]"},
    {"parsing", VALUES("StringToArray(' [1] '), StringToNull('null'), StringToArray('{}'), StringToNumber('0x'), StringToBoolean('true')"), "[[[1],null,true]]"},
    {"strings are characters", VALUES("LENGTH('Växjö'), REVERSE('åb'), SUBSTRING('Växjö', 1, 2), UPPER('öß'), INDEX_OF('Växjö', 'j')"), "[[5,'bå','äx','Öß',3]]"},
    {"strings past their ends", VALUES("LEFT('ab', 9), RIGHT('ab', 9), SUBSTRING('ab', 5, 1), REPLICATE('ab', 2), REPLICATE('ab', 9999)"), "[['ab','ab','','abab']]"},
    {"letter case", VALUES("ENDSWITH('aÖ', 'ö'), ENDSWITH('aÖ', 'ö', true), STRINGEQUALS('É', 'é', true), CONTAINS_ALL_CI('Ab', 'a', 'B'), CONTAINS_ALL_CS('Ab', 'a', 'b'), CONTAINS_ANY_CS('Ab', 'a', 'b')"), "[[false,true,true,true,false,true]]"},
    {"patterns", VALUES("RegexMatch('Ab', '^a'), RegexMatch('Ab', '^a', 'i'), RegexMatch('é', '^.$')"), "[[false,true,true]]"},
    {"arrays", VALUES("ARRAY_SLICE([1, 2, 3], -2), ARRAY_MAX([1, 3]), ARRAY_CONTAINS_ALL([1, 2], 2, 3), SetEqual([1, 2, 2], [2, 1]), ARRAY_CONTAINS([{a: 1, b: 2}], {a: 1}, true)"), "[[[2,3],3,false,true,true]]"},
    {"the end of a month", VALUES("DateTimeAdd('mm', 1, '2024-01-31T00:00:00Z'), DAY('2024-02-29T00:00:00Z'), DAY('2023-02-29T00:00:00Z')"), "[['2024-02-29T00:00:00.0000000Z',29]]"},
    {"ticks", VALUES("TicksToDateTime(1), TimestampToDateTime(-1), DateTimeDiff('yyyy', '2023-12-31', '2024-01-01')"), "[['1970-01-01T00:00:00.0000001Z','1969-12-31T23:59:59.9990000Z',1]]"},
    {"the present", "SELECT DISTINCT VALUE [GetCurrentTicksStatic() = GetCurrentTicksStatic(), YEAR(GetCurrentDateTime()) > 2000, RAND() < 1] FROM c", "[[true,true,true]]"},
    {"words are stemmed", VALUES("FullTextContains('Red bicycles', 'red bicycle'), FullTextContains('bored', 'red'), FullTextContainsAll('red car', 'car', 'bus'), FullTextContainsAny('red car', 'cars', 'bus')"), "[[true,false,false,true]]"},
    {"vectors", VALUES("VectorDistance([1, 0], [0, 2]), VectorDistance([0, 0], [3, 4], true, {distanceFunction: 'euclidean'}), VectorDistance([1], [1, 2])"), "[[0,5]]"},
    {"shapes", VALUES("ST_WITHIN(" POINT(0.5, 0.5) ", " SQUARE "), ST_INTERSECTS(" POINT(2, 2) ", " SQUARE "), ST_ISVALID(" POINT(0, 91) ")"), "[[true,false,false]]"},
    {"a degree at the equator", VALUES("ROUND(ST_DISTANCE(" POINT(0, 0) ", " POINT(1, 0) ")), ROUND(ST_AREA(" SQUARE ") / 1e6)"), "[[111319,12309]]"},
};

static const Case refusals[] = {
    {"a reserved word after a dot", "SELECT c.value FROM c", "{\"start\":9,\"end\":14},\"code\":\"SC1001\""},
    {"positions count UTF-16 units", "SELECT '😀é', x", "{\"start\":14,\"end\":15},\"code\":\"SC2001\""},
    {"an early end", IDS "WHERE", "SC1002"},
    {"a stray character", "SELECT 1;", "SC1010"},
    {"an open string", "SELECT 'a", "SC1012"},
    {"an unknown function", "SELECT NOPE(1)", "SC2005"},
    {"a wrong arity", "SELECT ABS(1, 2)", "SC2050"},
    {"a repeated column", "SELECT c.id, c.id FROM c", "SC2020"},
    {"* over a JOIN", "SELECT * FROM c JOIN t IN c.tags", "SC2040"},
    {"an aggregate in WHERE", IDS "WHERE COUNT(1) > 1", "SC2101"},
    {"an ungrouped column", IDS "GROUP BY c.shop", "SC2102"},
    {"ORDER BY with GROUP BY", IDS "GROUP BY c.id ORDER BY c.id", "SC2103"},
    {"many rows as one value", "SELECT (SELECT t FROM t IN c.tags) FROM c", "SC2201"},
    {"TOP in a subquery", "SELECT ARRAY(SELECT TOP 1 t FROM t IN c.tags) FROM c", "SC2203"},
    {"ORDER BY an expression", IDS "ORDER BY c.n + 1", "\"code\":2206"},
    {"a score outside RANK", "SELECT FullTextScore(c.id, 'a') FROM c", "SC2240"},
    {"a LIMIT past 32 bits", IDS "OFFSET 0 LIMIT 4294967296", "SC2062"},
    {"a bad vector option", "SELECT VectorDistance(c.v, [1], true, {dataType: 'x'}) FROM c", "SC2213"},
    {"a fractional TOP", "SELECT TOP 1.5 * FROM c", "SC2060"},
};
/* clang-format on */

static Slice requoted(const char *text) {
    Buffer out = buffer_in(test_arena());
    for (; *text; text++)
        buffer_add_byte(&out, *text == '\'' ? '"' : (uint8_t)*text);
    return slice_of(buffer_text(&out));
}

static void check_at(const Case *row, int64_t page_size) {
    Json resources = test_json(requoted(items).data);
    QueryRequest request = {slice_of(row->query), test_json(requoted(parameters).data),
                            .max_items = page_size};
    JsonList rows = {0};
    do {
        QueryPage page;
        Error error;
        if (!query_rows(resources, &request, &system_clock, test_arena(), &page, &error)) {
            assert_mentions(error.message, row->expected);
            assert_int_equal(error.status, STATUS_BAD_REQUEST);
            return;
        }
        assert_in_range(json_count(page.rows), 0, page_size);
        JSON_EACH (found, page.rows)
            LIST_PUSH(test_arena(), &rows, found.value);
        request.continuation = page.continuation;
    } while (request.continuation.size);
    assert_json(json_array(test_arena(), rows.items, rows.count), requoted(row->expected).data);
}

static void check_case(void **state) {
    check_at(*state, PAGE_ITEMS_DEFAULT);
    check_at(*state, 1);
}

/* A second passes each time that it is read. */
static int64_t hasty_us(const Clock *clock) {
    (void)clock;
    static int64_t now_us;
    return now_us += US_PER_S;
}

static void a_slow_page_ends_early_and_loses_nothing(void **state) {
    (void)state;
    JsonList many = {0};
    for (int n = 0; n < 1000; n++)
        LIST_PUSH(test_arena(), &many, JSON_OBJECT_OF(test_arena(), {"n", json_number(n)}));
    Json resources = json_array(test_arena(), many.items, many.count);
    QueryRequest request = {SLICE("SELECT VALUE c.n FROM c WHERE c.n % 400 = 399")};
    JsonList rows = {0};
    size_t pages = 0;
    do {
        QueryPage page;
        Error error;
        assert_true(query_rows(resources, &request, &(Clock){hasty_us, hasty_us}, test_arena(),
                               &page, &error));
        JSON_EACH (found, page.rows)
            LIST_PUSH(test_arena(), &rows, found.value);
        request.continuation = page.continuation;
        pages++;
    } while (request.continuation.size);
    assert_in_range(pages, 5, 50);
    assert_json(json_array(test_arena(), rows.items, rows.count), "[399,799]");
}

int main(void) {
    const struct CMUnitTest paging[] = {cmocka_unit_test(a_slow_page_ends_early_and_loses_nothing)};
    return RUN_TABLE(expressions, check_case) + RUN_TABLE(clauses, check_case) +
           RUN_TABLE(groups, check_case) + RUN_TABLE(subqueries, check_case) +
           RUN_TABLE(functions, check_case) + RUN_TABLE(refusals, check_case) +
           cmocka_run_group_tests(paging, NULL, NULL);
}
