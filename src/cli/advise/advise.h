/* cli/advise/advise.h: `orrery advise`. */
#pragma once
#include "cli/command.h"

extern const Command advise_command;
