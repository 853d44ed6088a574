/* engine/key_watch.h: a physical partition's largest and hottest logical partitions, in bounded
 * memory. Any thread may call it. Keys are PartitionKey.encoded, and are copied. */
#pragma once
#include "base/clock.h"
#include "partition/view.h"

typedef struct KeyWatch KeyWatch;

/* `label` names the container in logged warnings. */
MUST_USE KeyWatch *key_watch_open(const Clock *clock, Slice label, uint64_t logical_limit);
/* Accepts NULL. */
void key_watch_close(KeyWatch *watch);

/* These are on every request's path, so they are quick. Sizes may arrive out of LSN order. */
void key_watch_charged(KeyWatch *watch, Slice key, double ru);
void key_watch_throttled(KeyWatch *watch, Slice key);
void key_watch_sized(KeyWatch *watch, Slice key, Size size, uint64_t lsn);
