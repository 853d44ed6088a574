/* Full-text search. A text is reduced to the stems of its words, each between spaces, so that
 * finding a word or a phrase is finding one string in another. */
#include <libstemmer.h>
#include <math.h>

#include "sql/functions/family.h"
#include "sql/functions/unicode.h"

/* The usual constants of BM25: how soon repeats stop counting, and how much length counts. */
#define BM25_K1 1.2
#define BM25_B 0.75

enum { HOLDS_ANY, HOLDS_ALL };

typedef struct {
    Slice stems; /* " red bicycl " */
    size_t word_count;
} Words;

static void stemmer_release(void *stemmer) {
    sb_stemmer_delete(stemmer);
}

/* For the language that the container's policy gives the path; English if it gives none. */
static struct sb_stemmer *stemmer_for(const BuiltinCall *call) {
    if (call->memo->value)
        return call->memo->value;
    Json policy = json_field(call->container, "fullTextPolicy");
    Json language = json_field(policy, "defaultLanguage");
    JSON_EACH (entry, json_field(policy, "fullTextPaths"))
        if (slice_equal(json_text(json_field(entry.value, "path")), call->first_path) &&
            json_is_given(json_field(entry.value, "language")))
            language = json_field(entry.value, "language");
    Slice tag = json_is_given(language) ? json_text(language) : SLICE("en-US"), rest = tag;
    Slice code = unicode_map(call->arena, slice_cut(&rest, '-'), unicode_fold);
    struct sb_stemmer *stemmer = sb_stemmer_new(arena_copy(call->arena, code).data, "UTF_8");
    if (stemmer)
        *call->memo = (CallMemo){stemmer, stemmer_release};
    else
        (void)error_bad_request(call->error, "Full-text search does not know the language '%.*s'.",
                                SLICE_ARGS(tag));
    return stemmer;
}

/* Letters, their marks, and digits. */
static bool is_in_word(int32_t point) {
    utf8proc_category_t category = utf8proc_category(point);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
}

/* Removes the next word from *text, and leaves it folded in *word. False if there is none. */
static bool take_word(Slice *text, Buffer *word) {
    word->size = 0;
    while (text->size) {
        int32_t point = unicode_take(text);
        if (is_in_word(point))
            unicode_add(word, unicode_fold(point));
        else if (word->size)
            break;
    }
    return word->size > 0;
}

static Words words_of(Arena *arena, struct sb_stemmer *stemmer, Slice text) {
    Buffer stems = buffer_in(arena), word = buffer_in(arena);
    size_t count = 0;
    buffer_add_byte(&stems, ' ');
    for (; take_word(&text, &word); count++) {
        const sb_symbol *stem = sb_stemmer_stem(stemmer, (sb_symbol *)word.data, (int)word.size);
        assert(stem);
        buffer_add(&stems, slice_make(stem, (size_t)sb_stemmer_length(stemmer)));
        buffer_add_byte(&stems, ' ');
    }
    return (Words){buffer_slice(&stems), count};
}

static size_t occurrences(Words text, Words phrase) {
    size_t count = 0;
    const char *at = text.stems.data, *end = at + text.stems.size;
    while (phrase.word_count &&
           (at = memmem(at, (size_t)(end - at), phrase.stems.data, phrase.stems.size))) {
        count++;
        at += phrase.stems.size - 1;
    }
    return count;
}

static bool check_term(const BuiltinCall *call, Json term) {
    return !json_is_nested(term) ||
           error_bad_request(call->error, "Each full-text search term must be a string, in an "
                                          "argument of its own. Fuzzy search is not supported.");
}

static bool fulltext_contains(const BuiltinCall *call, Json *result) {
    struct sb_stemmer *stemmer = stemmer_for(call);
    if (!stemmer)
        return false;
    Words text = words_of(call->arena, stemmer, text_argument(call, 0));
    bool all = call->builtin->variant == HOLDS_ALL;
    for (size_t i = 1; i < call->count; i++) {
        if (call->arguments[i].type != JSON_STRING)
            return check_term(call, call->arguments[i]);
        Words term = words_of(call->arena, stemmer, text_argument(call, i));
        if ((occurrences(text, term) > 0) != all)
            return give(result, json_boolean(!all));
    }
    return give(result, json_boolean(all));
}

/* Zero for what is not a string, so that a sum over items is always a number. */
static bool fulltext_word_count(const BuiltinCall *call, Json *result) {
    Slice text = text_argument(call, 0);
    Buffer word = buffer_in(call->arena);
    size_t count = 0;
    while (take_word(&text, &word))
        count++;
    return give(result, json_number((double)count));
}

/* Its arguments: the text, the terms, and from all items: their number, their words, and how many
 * of them hold each term. */
static bool fulltext_score(const BuiltinCall *call, Json *result) {
    struct sb_stemmer *stemmer = stemmer_for(call);
    if (!stemmer)
        return false;
    Words text = words_of(call->arena, stemmer, text_argument(call, 0));
    double items = fmax(call->arguments[2].number, 1), score = 0;
    double relative_length = (double)text.word_count * items / fmax(call->arguments[3].number, 1);
    double saturation = BM25_K1 * (1 - BM25_B + BM25_B * relative_length);
    JsonMember term = json_members(call->arguments[1]), hits = json_members(call->arguments[4]);
    while (json_next(&term) && json_next(&hits)) {
        if (!check_term(call, term.value))
            return false;
        double repeats =
            (double)occurrences(text, words_of(call->arena, stemmer, json_text(term.value)));
        double holders = fmin(fmax(json_number_or(hits.value, 0), 0), items);
        double rarity = log(1 + (items - holders + 0.5) / (holders + 0.5));
        score += rarity * repeats * (BM25_K1 + 1) / (repeats + saturation);
    }
    return give(result, json_number(score));
}

const Builtin fulltext_functions[] = {
    {"FULLTEXTCONTAINS", {2, 2}, "s*", fulltext_contains, HOLDS_ALL},
    {"FULLTEXTCONTAINSALL", {2, ARITY_MAX}, "s*", fulltext_contains, HOLDS_ALL},
    {"FULLTEXTCONTAINSANY", {2, ARITY_MAX}, "s*", fulltext_contains, HOLDS_ANY},
    {"_FULLTEXTSCORE", {5, 5}, "sanna", fulltext_score},
    {"_FULLTEXTWORDCOUNT", {1, 1}, "*", fulltext_word_count},
    {0},
};
