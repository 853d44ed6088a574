/* cli/rekey/rekey.h: `orrery rekey`. */
#pragma once
#include "cli/command.h"

extern const Command rekey_command;
