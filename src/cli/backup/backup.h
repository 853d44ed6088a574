/* cli/backup/backup.h: `orrery backup` and `orrery restore`. */
#pragma once
#include "cli/command.h"

extern const Command backup_command, restore_command;
