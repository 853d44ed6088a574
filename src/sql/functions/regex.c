/* RegexMatch, on PCRE2. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/memory.h"
#include "sql/functions/family.h"

enum { MATCH_STEPS_MAX = 10000000, MATCH_HEAP_MAX_KB = 32 * 1024, MATCH_TIME_MAX_S = 1 };
/* PCRE2 counts steps afresh at each place where a match could start, and a step may cross the whole
 * text. So a match is also timed, through a callout at every item of the pattern. */
enum { CALLOUTS_PER_CHECK = 256 };

typedef struct {
    Buffer source;
    uint32_t options;
    pcre2_code *code; /* NULL if it did not compile. */
    int problem;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    const Clock *clock;
    int64_t deadline_us;
    size_t callouts;
} Pattern;

static void pattern_release(void *value) {
    Pattern *pattern = value;
    pcre2_code_free(pattern->code);
    pcre2_match_data_free(pattern->match);
    pcre2_match_context_free(pattern->limits);
    buffer_free(&pattern->source);
    free(pattern);
}

static int check_deadline(pcre2_callout_block *block, void *value) {
    (void)block;
    Pattern *pattern = value;
    bool late = ++pattern->callouts % CALLOUTS_PER_CHECK == 0 &&
                clock_steady_us(pattern->clock) > pattern->deadline_us;
    return late ? PCRE2_ERROR_CALLOUT : 0;
}

static Pattern *pattern_for(const BuiltinCall *call, Slice source, uint32_t options) {
    Pattern *pattern = call->memo->value;
    if (pattern && pattern->options == options &&
        slice_equal(buffer_slice(&pattern->source), source))
        return pattern;
    if (pattern)
        pattern_release(pattern);
    pattern = NEW(Pattern);
    *pattern = (Pattern){.options = options,
                         .match = pcre2_match_data_create(1, NULL),
                         .limits = pcre2_match_context_create(NULL),
                         .clock = call->clock};
    assert(pattern->match && pattern->limits);
    buffer_add(&pattern->source, source);
    PCRE2_SIZE offset;
    pattern->code = pcre2_compile((PCRE2_SPTR)source.data, source.size, options, &pattern->problem,
                                  &offset, NULL);
    pcre2_set_match_limit(pattern->limits, MATCH_STEPS_MAX);
    pcre2_set_heap_limit(pattern->limits, MATCH_HEAP_MAX_KB);
    pcre2_set_callout(pattern->limits, check_deadline, pattern);
    *call->memo = (CallMemo){pattern, pattern_release};
    return pattern;
}

static bool parse_modifiers(Slice modifiers, uint32_t *options) {
    static const char letters[] = {'i', 'm', 's', 'x'};
    static const uint32_t meanings[] = {PCRE2_CASELESS, PCRE2_MULTILINE, PCRE2_DOTALL,
                                        PCRE2_EXTENDED};
    *options = PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT;
    for (size_t i = 0; i < modifiers.size; i++) {
        const char *letter = memchr(letters, modifiers.data[i], sizeof letters);
        if (!letter)
            return false;
        *options |= meanings[letter - letters];
    }
    return true;
}

static bool regex_match(const BuiltinCall *call, Json *result) {
    Slice text = text_argument(call, 0);
    uint32_t options;
    if (!parse_modifiers(text_argument(call, 2), &options))
        return true;
    Pattern *pattern = pattern_for(call, text_argument(call, 1), options);
    if (!pattern->code)
        return pattern->problem != PCRE2_ERROR_PATTERN_TOO_LARGE ||
               error_bad_request(call->error, "The regular expression is too large.");
    pattern->deadline_us = clock_steady_us(call->clock) + MATCH_TIME_MAX_S * US_PER_S;
    int outcome = pcre2_match(pattern->code, (PCRE2_SPTR)text.data, text.size, 0, 0, pattern->match,
                              pattern->limits);
    if (outcome >= 0 || outcome == PCRE2_ERROR_NOMATCH)
        return give(result, json_boolean(outcome >= 0));
    return error_bad_request(call->error,
                             "The regular expression '%.*s' takes too much work to match. Simplify "
                             "it: repetition inside repetition is the usual cause.",
                             SLICE_ARGS(slice_head(text_argument(call, 1), 200)));
}

const Builtin regex_functions[] = {
    {"REGEXMATCH", {2, 3}, "s", regex_match},
    {0},
};
