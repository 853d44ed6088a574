/* cli/query/query.h: `orrery query`. */
#pragma once
#include "cli/command.h"

extern const Command query_command;
