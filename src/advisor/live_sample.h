/* advisor/live_sample.h: advice from inside the server, soon enough for someone who is waiting. */
#pragma once
#include "advisor/advice.h"
#include "engine/container.h"

/* Judges by a sample from every physical partition, against the engine's own limits. It charges no
 * RU. An empty container gives no candidates. */
MUST_USE bool advice_of_container(const Container *container, AdviceOptions options, Arena *arena,
                                  Json *advice, Error *error);
