/* cli/rekey/mirror.h: makes one container hold another's items, under another key.
 *
 * It keeps a ledger with an entry for each key and id of the copy: which source item owns it, a
 * digest of what it should hold, and one of what it does. Nothing is kept between runs. A run after
 * a crash reads both containers again, and writes only the differences. */
#pragma once
#include "advisor/key_recipe.h"
#include "base/map.h"
#include "cli/import/loader.h"
#include "cli/rekey/changes.h"
#include "cli/terminal.h"

typedef struct {
    /* Given. */
    const ClientOptions *server;
    Client *client;
    Slice source, target; /* Their paths. */
    KeyRecipe old_key, new_key;
    uint64_t logical_limit;

    /* Results. */
    uint64_t items; /* In the source. */
    uint64_t written, deleted, changes_seen;

    Arena arena, scratch, pending_arena;
    Map ledger;
    Map pending; /* From a ledger's key to the latest item for it. */
    Changes changes;
    Loader *loader;
    Progress progress;
} Mirror;

/* These are called in this order. The survey writes nothing, and so needs no target. It fails if
 * items would collide or a key would overflow, and lists them on standard error. */
MUST_USE bool mirror_survey(Mirror *mirror, Error *error);
MUST_USE bool mirror_copy(Mirror *mirror, Error *error);
/* Carries over every change that was made before the call. */
MUST_USE bool mirror_follow(Mirror *mirror, Error *error);
/* Reads both containers in full. The source may be written to meanwhile. */
MUST_USE bool mirror_verify(Mirror *mirror, Error *error);
void mirror_close(Mirror *mirror);
