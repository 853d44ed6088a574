/* cli/import.h: `orrery import`. */
#pragma once
#include "cli/command.h"

extern const Command import_command;
