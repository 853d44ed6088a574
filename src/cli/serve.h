/* cli/serve.h: `orrery serve`. */
#pragma once
#include "cli/command.h"

extern const Command serve_command;
