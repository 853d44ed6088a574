/* cli/export.h: `orrery export`. */
#pragma once
#include "cli/command.h"

extern const Command export_command;
