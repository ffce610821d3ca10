/* LLVM 16 to 22 record into the current folder, which ranks share and a program may need for its own
 * files. Preloaded, this sends the recording, and nothing else, to the capture's folder. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
#include "library.h"
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef int (*open_t)(const char *path, int flags, ...);

static int is_recording(const char *path, int flags) {
  static const char prefix[] = "__omp_offloading_";
  return flags & O_CREAT && !strncmp(path, prefix, sizeof prefix - 1) && !strchr(path, '/');
}

static int redirect(open_t *next, const char *function, const char *path, int flags, va_list rest) {
  mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
  if (!*next) *next = (open_t)dlsym(RTLD_NEXT, function);
  const char *folder = is_recording(path, flags) ? getenv("KERNLENS_CAPTURE_RECORDINGS") : NULL;
  if (!folder || !*folder) return (*next)(path, flags, mode);
  char moved[PATH_MAX];
  if (snprintf(moved, sizeof moved, "%s/%s", folder, path) < (int)sizeof moved) return (*next)(moved, flags, mode);
  errno = ENAMETOOLONG;
  return -1;
}

#define REDIRECT(function)                                   \
  EXPORT int function(const char *path, int flags, ...) {    \
    static open_t next;                                      \
    va_list rest;                                            \
    va_start(rest, flags);                                   \
    int fd = redirect(&next, #function, path, flags, rest);  \
    va_end(rest);                                            \
    return fd;                                               \
  }

REDIRECT(open)
#ifdef __GLIBC__
REDIRECT(open64)
#endif
