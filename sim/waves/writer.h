// Turns a simulator's VCD text into a VCD or FST file of the wanted scopes. The file grows only by whole cycles, so
// however the writing ends, what is there can be read.
#ifndef SIM_WAVES_WRITER_H
#define SIM_WAVES_WRITER_H

#include "weft_sim.h"

typedef struct waves_writer waves_writer;

// Uses `path`, `scope` and `byte_limit`, and keeps copies. Touches no file yet.
WEFT_CHECKED weft_status waves_writer_create(const weft_waves_options *options, waves_writer **created);

// Takes text, in any pieces: one declaration or change a line, with every bit of a value spelt out. Only the scopes
// WAVES_ROOT, `probes`, `cpu` and `uart` and what is in them are kept. `writer` is a waves_writer.
void waves_writer_feed(void *writer, const char *text, size_t size);

// The text so far is the whole header. Fails if a wanted scope is not in it, or if the path cannot be written.
WEFT_CHECKED weft_status waves_writer_end_header(waves_writer *writer);

// The text so far ends with a whole cycle. Fails with WEFT_IO at the size limit or if a write does; the writer then
// takes no more.
WEFT_CHECKED weft_status waves_writer_end_cycle(waves_writer *writer);

// Puts every ended cycle into the file. The first cycle to get there creates it.
WEFT_CHECKED weft_status waves_writer_flush(waves_writer *writer);

const char *waves_writer_path(const waves_writer *writer);

// Does not flush. Accepts NULL.
void waves_writer_destroy(waves_writer *writer);

#endif
