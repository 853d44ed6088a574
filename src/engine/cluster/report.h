/* engine/cluster/report.h: the cluster's side of the partition report. */
#pragma once
#include "engine/container.h"

/* {"owner", "set"}. The owner is a URL, and is left out while there is none. */
Json report_place(const Range *range, Arena *arena);
/* The "sets" of cluster_report. */
Json report_sets(Engine *engine, Arena *arena);
