/* The first reading of the source, which finds what would go wrong before anything is written. */
#include "base/human.h"
#include "cli/rekey/ledger.h"
#include "json/text.h"

enum { LISTED_MAX = 10, COLLISIONS_MAX = 1000 };

typedef struct {
    Mirror *mirror;
    Arena arena;
    Map sizes; /* From a new key to its bytes. */
    uint64_t collisions, overflows;
} Survey;

static bool survey_item(void *context, Json item, Error *error) {
    Survey *survey = context;
    Mirror *mirror = survey->mirror;
    arena_reset(&mirror->scratch);
    mirror_report(mirror, "Checking", mirror->items, 0);
    Placed placed;
    Claim claim;
    if (!ledger_place(mirror, item, &placed, error) ||
        !ledger_claim(mirror, &placed, &claim, error))
        return false;
    if (claim == CLAIM_COLLIDES && ++survey->collisions <= LISTED_MAX) {
        progress_clear(&mirror->progress);
        terminal_line(stderr, "%s", ledger_describe_collision(mirror, &placed));
    }
    MapEntry *size = map_entry(&survey->sizes, &survey->arena, placed.key.encoded);
    if (!size->value)
        size->value = ARENA_NEW(&survey->arena, uint64_t);
    *(uint64_t *)size->value += json_text_size(placed.item);
    return survey->collisions < COLLISIONS_MAX ||
           error_bad_request(error, "At least %s would collide with others. Nothing was written.",
                             human_counted(&mirror->scratch, COLLISIONS_MAX, "item"));
}

static void list_overflows(Survey *survey) {
    Arena *arena = &survey->mirror->scratch;
    uint64_t limit = survey->mirror->logical_limit;
    LIST_EACH (key, &survey->sizes.entries) {
        uint64_t bytes = *(uint64_t *)key->value;
        if (bytes > limit && ++survey->overflows <= LISTED_MAX)
            terminal_line(stderr, "The key %s would hold %s, and the limit is %s.",
                          json_to_text(arena, key_to_array(arena, key->key)).data,
                          human_size(arena, (double)bytes), human_size(arena, (double)limit));
    }
}

bool mirror_survey(Mirror *mirror, Error *error) {
    Survey survey = {mirror};
    mirror->changes = (Changes){mirror->client, mirror->source, &mirror->arena};
    bool ok = changes_start(&mirror->changes, error) &&
              client_each_item(mirror->client, mirror->source, survey_item, &survey, error);
    progress_clear(&mirror->progress);
    list_overflows(&survey);
    arena_free(&survey.arena);
    return ok && (!(survey.collisions || survey.overflows) ||
                  error_bad_request(
                      error,
                      "%s would collide with others, and %s would overflow. Nothing was written. "
                      "'orrery advise' suggests other keys.",
                      human_counted(&mirror->scratch, (double)survey.collisions, "item"),
                      human_counted(&mirror->scratch, (double)survey.overflows, "key")));
}
