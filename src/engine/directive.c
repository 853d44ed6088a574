#include "engine/directive.h"

bool indexing_directive_parse(Slice name, IndexingDirective *directive, Error *error) {
    *directive = slice_is_nocase(name, "Include")   ? INDEXING_INCLUDE
                 : slice_is_nocase(name, "Exclude") ? INDEXING_EXCLUDE
                                                    : INDEXING_DEFAULT;
    return *directive != INDEXING_DEFAULT || !name.size || slice_is_nocase(name, "Default") ||
           error_bad_request(error, "The indexing directive must be Default, Include or Exclude.");
}
