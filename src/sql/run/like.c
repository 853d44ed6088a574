/* LIKE. A character is a code point, held as its UTF-8 bytes, which sort the same. */
#include "sql/run/evaluator.h"

enum { MATCH_WORK = 8 };

static Slice take_character(Slice *text) {
    size_t size = 1;
    while (size < text->size && (text->data[size] & 0xC0) == 0x80)
        size++;
    Slice character = slice_head(*text, size);
    *text = slice_skip(*text, size);
    return character;
}

bool like_escape_is_valid(Json escape) {
    Slice text = json_text(escape);
    return take_character(&text).size && text.size == 0;
}

/* `set` is what lies between the brackets. */
static bool set_holds(Slice set, Slice character) {
    bool negated = set.size > 1 && set.data[0] == '^';
    set = slice_skip(set, negated);
    while (set.size) {
        Slice low = take_character(&set), high = low;
        if (set.size > 1 && set.data[0] == '-') {
            set = slice_skip(set, 1);
            high = take_character(&set);
        }
        if (slice_compare(low, character) <= 0 && slice_compare(character, high) <= 0)
            return !negated;
    }
    return negated;
}

/* Takes the pattern's next element, which is not a %. */
static bool take_match(Evaluator *evaluator, Slice *pattern, Slice escape, Slice character) {
    Slice element = take_character(pattern);
    if (slice_equal(element, escape) && pattern->size)
        return slice_equal(take_character(pattern), character);
    if (element.data[0] == '[') {
        const char *close = memchr(pattern->data, ']', pattern->size);
        Slice set = slice_head(*pattern, close ? (size_t)(close - pattern->data) : pattern->size);
        evaluator_spend(evaluator, set.size);
        if (close) {
            *pattern = slice_skip(*pattern, set.size + 1);
            return set_holds(set, character);
        }
    }
    return element.data[0] == '_' || slice_equal(element, character);
}

/* Only the latest % ever needs to take more, so there is no recursion and no blow-up. */
bool like_matches(Evaluator *evaluator, Slice text, Slice pattern, Slice escape) {
    Slice retry_text = {0}, retry_pattern = {0};
    while (evaluator_spend(evaluator, MATCH_WORK)) {
        if (pattern.size && pattern.data[0] == '%' && !slice_equal(escape, SLICE("%"))) {
            retry_pattern = pattern = slice_skip(pattern, 1);
            retry_text = text;
            if (pattern.size == 0)
                return true;
        } else if (text.size == 0) {
            return pattern.size == 0;
        } else if (!pattern.size ||
                   !take_match(evaluator, &pattern, escape, take_character(&text))) {
            if (!retry_pattern.data)
                return false;
            take_character(&retry_text);
            text = retry_text;
            pattern = retry_pattern;
        }
    }
    return false;
}
