/* partition/search/candidates.h: the numbers of the items that a probe finds, in ascending order.
 * One term is read lazily; anything wider is listed and sorted first. */
#pragma once
#include "partition/search/probe.h"

#define NO_CANDIDATE UINT64_MAX

/* The most postings that are listed for one condition. */
enum { CANDIDATES_LISTED_MAX = 2 << 20 };

typedef struct {
    PostingCursor *cursor; /* NULL for a list. */
    NumberList listed;
    size_t at;
    uint64_t current;
} CandidateSource;

typedef struct {
    LIST(CandidateSource) sources; /* Intersected. With none, they rule nothing out. */
    bool exact;
} Candidates;

/* From a PROBE_ALL. Conditions that would take over `budget` postings to list are left out. */
Candidates candidates_open(Index *index, const Probe *probe, uint64_t budget);
/* The first at or after `from`, which must not go back. There must be a source. */
uint64_t candidates_seek(Candidates *candidates, uint64_t from);
/* All that are left. */
NumberList candidates_drain(Candidates *candidates, Arena *arena);

bool numbers_hold(const NumberList *sorted, uint64_t number);
