#include "engine/cluster/report.h"

#include "engine/cluster/placement.h"
#include "engine/cluster/state.h"
#include "engine/container/live_range.h"
#include "json/build.h"

Json report_place(const Range *range, Arena *arena) {
    const LiveRange *live = range->live;
    Member owner;
    bool owned = cluster_member(live->engine, live->place.owner, arena, &owner);
    return JSON_OBJECT_OF(arena, {"owner", owned ? json_string(owner.url) : json_undefined()},
                          {"set", json_number(live->place.set)});
}

/* Counts the ranges whose place has this set or this owner. */
static Json count_ranges(Engine *engine, int64_t set, int64_t owner, Arena *arena) {
    size_t count = 0;
    pthread_rwlock_rdlock(&engine->tree.reading);
    SubjectList subjects = placement_subjects(engine, arena);
    LIST_EACH (subject, &subjects)
        LIST_EACH (range, &subject->layout.ranges)
            count += range->place.set == set || (int64_t)range->place.owner == owner;
    pthread_rwlock_unlock(&engine->tree.reading);
    return json_number((double)count);
}

static Json replicas_json(ReplicaSet *set, Arena *arena) {
    static const char *const roles[] = {[REPLICA_PRIMARY] = "primary",
                                        [REPLICA_STANDBY] = "standby",
                                        [REPLICA_UNREACHABLE] = "unreachable"};
    ReplicaList replicas = replica_set_survey(set, arena);
    JsonList rows = {0};
    LIST_EACH (replica, &replicas)
        LIST_PUSH(arena, &rows,
                  JSON_OBJECT_OF(arena, {"address", json_string(replica->address)},
                                 {"region", json_string(replica->region)},
                                 {"role", json_string_of(roles[replica->role])},
                                 {"lagBytes", json_number((double)replica->lag_bytes)}));
    return json_array(arena, rows.items, rows.count);
}

Json report_sets(Engine *engine, Arena *arena) {
    const ClusterOptions *options = &engine->cluster->options;
    JsonList rows = {0};
    for (size_t i = 0; i < options->set_count; i++) {
        uint32_t number = replica_set_number(options->sets[i]);
        pthread_rwlock_rdlock(&engine->tree.reading);
        bool draining = cluster_is_draining(engine, number);
        pthread_rwlock_unlock(&engine->tree.reading);
        LIST_PUSH(arena, &rows,
                  JSON_OBJECT_OF(arena, {"number", json_number(number)},
                                 {"draining", json_boolean(draining)},
                                 {"partitions", count_ranges(engine, number, -1, arena)},
                                 {"replicas", replicas_json(options->sets[i], arena)}));
    }
    return json_array(arena, rows.items, rows.count);
}

Json cluster_report(Engine *engine, Arena *arena) {
    MemberList members = cluster_members(engine, arena);
    JsonList nodes = {0};
    LIST_EACH (member, &members)
        LIST_PUSH(arena, &nodes,
                  JSON_OBJECT_OF(
                      arena, {"id", json_number((double)member->id)},
                      {"url", json_string(member->url)}, {"region", json_string(member->region)},
                      {"partitions", count_ranges(engine, -1, (int64_t)member->id, arena)}));
    return JSON_OBJECT_OF(arena, {"writeRegion", json_string(cluster_write_region(engine))},
                          {"nodes", json_array(arena, nodes.items, nodes.count)},
                          {"sets", report_sets(engine, arena)});
}
