/* cli/cluster.h: `orrery cluster`, and the cluster's part of `orrery partitions`. */
#pragma once
#include "cli/command.h"
#include "json/json.h"

extern const Command cluster_command;

/* Each partition's owner and replicas, from a partition report. Nothing, outside a cluster. */
void cluster_print_places(Arena *arena, Json report);
