/* cli/partitions.h: the commands that show and reshape a container's physical partitions. */
#pragma once
#include "cli/command.h"

extern const Command partitions_command, split_command, merge_command;
