/* The library that kernlens capture loads into a program. It talks to kernlens through:
 *
 *   KERNLENS_CAPTURE_EVENTS      the folder for event logs
 *   KERNLENS_CAPTURE_RANKS       variables that may give an MPI rank, the most trusted first, with commas between
 *   KERNLENS_CAPTURE_INFO        the LIBOMPTARGET_INFO lines to put in the log, if any
 *   KERNLENS_CAPTURE_MARKS       the folder for empty files that say how far it got
 *   KERNLENS_CAPTURE_RECORDINGS  the folder for the recordings of LLVM 16 to 22
 */
#define _GNU_SOURCE
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define EXPORT __attribute__((visibility("default")))

uint64_t hash_bytes(const void *data, size_t bytes);

/* log_prepare reports whether events are wanted. */
int log_prepare(void);
/* log_append returns where in the log the line starts, or -1. */
off_t log_append(const char *line, size_t bytes);
void log_replace(off_t at, const char *text, size_t bytes);
void log_trim(void);
void leave_mark(const char *name);

/* log_names must run once, after the offload runtime has loaded its plugins. */
void log_names(void);
