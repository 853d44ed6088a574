/* engine/directive.h: a write's indexing directive, as requests, batches and scripts name it. */
#pragma once
#include "engine/items.h"

/* Default, Include or Exclude, in any letter case. An absent name is Default. */
MUST_USE bool indexing_directive_parse(Slice name, IndexingDirective *directive, Error *error);
