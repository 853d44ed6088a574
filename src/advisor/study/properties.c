/* The sample's properties: which there are, which grow with the data, and which is the clock. */
#include <ctype.h>
#include <math.h>

#include "advisor/study/study.h"
#include "base/map.h"

enum { PATHS_MAX = 4096, PROPERTIES_MAX = 128, NESTING_MAX = 6, PERIOD_ITEMS_MIN = 100 };

typedef struct {
    Arena *arena;
    Map counts; /* From a path's text to how many items have a scalar there. */
    Buffer text;
    JsonStep steps[NESTING_MAX];
} Walk;

static void walk_object(Walk *walk, Json object, size_t depth) {
    JSON_EACH (member, object) {
        walk->steps[depth] = (JsonStep){STEP_NAME, member.name};
        if (member.value.type == JSON_OBJECT && depth + 1 < NESTING_MAX)
            walk_object(walk, member.value, depth + 1);
        if (json_is_nested(member.value))
            continue;
        walk->text.size = 0;
        json_path_print(&walk->text, &(JsonPath){walk->steps, depth + 1});
        size_t *count = map_get(&walk->counts, buffer_slice(&walk->text));
        if (!count && walk->counts.entries.count < PATHS_MAX) {
            count = ARENA_NEW(walk->arena, size_t);
            map_entry(&walk->counts, walk->arena, buffer_slice(&walk->text))->value = count;
        }
        if (count)
            ++*count;
    }
}

/* Whether the path's last word is one of `words`: Id ends customerId and customer_id, not paid. */
static bool ends_in_word(const JsonPath *path, const char *words) {
    Slice name = path->items[path->count - 1].name;
    for (Slice rest = slice_of(words); rest.size;) {
        Slice word = slice_cut(&rest, ' ');
        if (word.size > name.size)
            continue;
        size_t at = name.size - word.size;
        if (strncasecmp(name.data + at, word.data, word.size) == 0 &&
            (!at || isupper((uint8_t)name.data[at]) || !isalpha((uint8_t)name.data[at - 1])))
            return true;
    }
    return false;
}

static bool is_time(const JsonPath *path, Json value) {
    int64_t unix_s;
    return key_time_of(value, &unix_s) &&
           (value.type == JSON_STRING || ends_in_word(path, "time timestamp ts date at created"));
}

static bool has_subseconds(Json time) {
    return time.type == JSON_STRING ? slice_contains(json_text(time), SLICE("."))
                                    : fmod(time.number, time.number >= 1e11 ? 1000 : 1) != 0;
}

static bool is_listed(const PathList *paths, const JsonPath *path) {
    LIST_EACH (listed, paths)
        if (json_path_equal(listed, path))
            return true;
    return false;
}

/* Counts cannot tell 2,000 customers from 2,000 counties, so the name has a say. */
static bool seems_to_grow(const Property *property, const Groups *values) {
    return property->is_time || values->singles * 5 >= property->present ||
           (values->count >= 50 &&
            ends_in_word(&property->path, "id uuid guid customer user username tenant account "
                                          "client device sensor session order email"));
}

static void describe(const Study *study, Property *property) {
    Arena scratch = {0};
    uint64_t *hashes = ARENA_ARRAY(&scratch, uint64_t, study->sample.count);
    size_t times = 0, fractions = 0, negatives = 0;
    for (size_t i = 0; i < study->sample.count; i++) {
        Json value = json_path_get(&property->path, study->sample.items[i].body);
        if (!json_is_defined(value) || json_is_nested(value))
            continue;
        hashes[property->present++] = hash_value(value);
        fractions += value.type == JSON_NUMBER && value.number != floor(value.number);
        negatives += value.type == JSON_NUMBER && value.number < 0;
        if (is_time(&property->path, value)) {
            times++;
            property->has_subseconds |= has_subseconds(value);
        }
    }
    Groups values = groups_make(&scratch, hashes, property->present);
    property->distinct = values.count;
    property->largest = values.largest;
    property->is_time = times * 10 >= property->present * 9;
    property->is_measurement =
        !property->is_time && !ends_in_word(&property->path, "id") &&
        ((fractions + negatives) * 4 > property->present ||
         ends_in_word(&property->path,
                      "amount price total quantity count distance duration weight"));
    bool growing = is_listed(&study->options->growing, &property->path);
    property->declared = growing || is_listed(&study->options->fixed, &property->path);
    property->grows = property->declared ? growing : seems_to_grow(property, &values);
    arena_free(&scratch);
}

Property *property_at(const Study *study, const JsonPath *path) {
    LIST_EACH (property, &study->properties)
        if (json_path_equal(&property->path, path))
            return property;
    return NULL;
}

/* False if no sampled item has it. */
static bool add_property(Study *study, const JsonPath *path) {
    if (property_at(study, path))
        return true;
    Buffer text = buffer_in(study->arena);
    json_path_print(&text, path);
    Property property = {*path, buffer_text(&text)};
    describe(study, &property);
    if (property.present)
        LIST_PUSH(study->arena, &study->properties, property);
    return property.present;
}

static void add_commonest(Study *study) {
    Walk walk = {study->arena, .text = buffer_in(study->arena)};
    for (size_t i = 0; i < study->sample.count; i++)
        walk_object(&walk, study->sample.items[i].body, 0);
    size_t count = walk.counts.entries.count;
    Ranked *ranked = ARENA_ARRAY(study->arena, Ranked, count);
    for (uint32_t i = 0; i < count; i++)
        ranked[i] = (Ranked){-(double)*(size_t *)walk.counts.entries.items[i].value, i};
    ranked_sort(ranked, count);
    for (size_t i = 0; i < MIN_OF(count, PROPERTIES_MAX); i++) {
        JsonPath path;
        Error unfit; /* As a key, so it is passed over. */
        if (json_path_parse(study->arena, walk.counts.entries.items[ranked[i].index].key, &path,
                            &unfit) &&
            path.count && json_path_is_plain(&path))
            add_property(study, &path);
    }
}

const char *absence_of(const Study *study, const JsonPath *path) {
    Buffer text = buffer_in(study->arena), out = buffer_in(study->arena);
    json_path_print(&text, path);
    buffer_printf(&out, "No item that was sampled has a value at %s.", buffer_text(&text));
    LIST_EACH (property, &study->properties)
        if (strcasecmp(property->text, buffer_text(&text)) == 0)
            buffer_printf(&out, " Some have %s.", property->text);
    return buffer_text(&out);
}

static bool require(Study *study, const JsonPath *path, Error *error) {
    return add_property(study, path) || error_bad_request(error, "%s", absence_of(study, path));
}

static bool refuse_as_time(const Property *property, Error *error) {
    return error_bad_request(error, "%s holds neither ISO 8601 dates nor Unix times.",
                             property->text);
}

size_t items_with_part(const Study *study, const KeyPart *part) {
    size_t count = 0;
    for (size_t i = 0; i < study->sample.count; i++)
        count += key_part_is_in(part, study->sample.items[i].body);
    return count;
}

/* A plain key that no item has gets a verdict. A synthetic one would only lose a part unseen. */
static bool add_key_properties(Study *study, const KeyRecipe *key, Error *error) {
    KEY_EACH_PART (part, key) {
        if (!add_property(study, &part->path) && key_recipe_is_synthetic(key))
            return error_bad_request(error, "%s", absence_of(study, &part->path));
        if (key_part_is_time(part) && !items_with_part(study, part))
            return refuse_as_time(property_at(study, &part->path), error);
    }
    return true;
}

static const Property *guess_clock(const Study *study) {
    const Property *best = NULL;
    LIST_EACH (property, &study->properties)
        if (property->is_time && property->present * 10 >= study->sample.count * 9 &&
            !strcasestr(property->text, "birth") && !ends_in_word(&property->path, "dob born") &&
            property->distinct > (best ? best->distinct : 1))
            best = property;
    return best;
}

/* Items without a time come first. False if none has one. */
static bool sort_by_clock(Study *study) {
    Sample *sample = &study->sample;
    Ranked *order = ARENA_ARRAY(study->arena, Ranked, sample->count);
    SampledItem *items = ARENA_ARRAY(study->arena, SampledItem, sample->count);
    double first = INFINITY;
    for (uint32_t i = 0; i < sample->count; i++) {
        int64_t unix_s;
        items[i] = sample->items[i];
        bool timed = key_time_of(json_path_get(&study->clock->path, items[i].body), &unix_s);
        order[i] = (Ranked){timed ? (double)unix_s : -INFINITY, i};
        first = timed ? fmin(first, order[i].value) : first;
    }
    ranked_sort(order, sample->count);
    for (size_t i = 0; i < sample->count; i++)
        sample->items[i] = items[order[i].index];
    study->clock_span_s = order[sample->count - 1].value - first;
    study->period_count = MAX_OF(1, MIN_OF(PERIODS_MAX, sample->count / PERIOD_ITEMS_MIN));
    return isfinite(first);
}

bool properties_find(Study *study, Error *error) {
    const AdviceOptions *options = study->options;
    add_commonest(study);
    for (size_t i = 0; i < options->key_count; i++)
        if (!add_key_properties(study, &options->keys[i], error))
            return error_wrap(error, "The partition key '%s'", options->keys[i].text.data);
    LIST_EACH (path, &options->growing)
        if (!require(study, path, error))
            return false;
    LIST_EACH (path, &options->fixed) {
        if (!require(study, path, error))
            return false;
        if (is_listed(&options->growing, path))
            return error_bad_request(error, "%s cannot both grow and be fixed.",
                                     property_at(study, path)->text);
    }
    if (options->time.count && !require(study, &options->time, error))
        return false;
    study->period_count = 1;
    study->clock = options->time.count ? property_at(study, &options->time) : guess_clock(study);
    return !study->clock || sort_by_clock(study) || refuse_as_time(study->clock, error);
}

bool value_keeps_share(double its_items, double items, double values) {
    return its_items >= 20 && its_items >= fmin(10 * items / values, items / 20);
}

Json period_start(const Study *study, size_t period) {
    size_t first = period * study->sample.count / study->period_count;
    return study->clock ? json_path_get(&study->clock->path, study->sample.items[first].body)
                        : json_undefined();
}
