/* One log for each process, written through a shared mapping: a line costs no
 * system call, and is in the file even if the process is killed the next instant.
 *
 * No descriptor stays open, since programs close and reuse those they do not know. */
#include "library.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A multiple of every page size. A crash leaves up to this many blank lines. */
enum { WINDOW = 256 << 10 };

static const char *folder, *marks;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
  char path[PATH_MAX];
  off_t length;
  char *window;
  off_t window_at;
  int unbuffered, failed;
} file;

void leave_mark(const char *name) {
  char path[PATH_MAX];
  if (snprintf(path, sizeof path, "%s/%s", marks, name) >= (int)sizeof path) return;
  int saved = errno, fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  if (fd >= 0) close(fd);
  errno = saved;
}

static void fail(void) {
  file.failed = 1;
  dprintf(STDERR_FILENO, "kernlens: cannot write %s: %s\n", file.path, strerror(errno));
  leave_mark("failed");
}

/* The first process gets events.log, the next events-2.log, and so on. */
static int open_log(void) {
  if (file.path[0]) return open(file.path, O_RDWR | O_CLOEXEC);
  mkdir(folder, 0777); /* a rank's; if that fails, so does open */
  for (int n = 1;; n++) {
    if (n == 1) snprintf(file.path, sizeof file.path, "%s/events.log", folder);
    else snprintf(file.path, sizeof file.path, "%s/events-%d.log", folder, n);
    int fd = open(file.path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd >= 0 || errno != EEXIST) return fd;
  }
}

static int write_all(int fd, const char *text, size_t bytes, off_t at) {
  while (bytes) {
    ssize_t n = pwrite(fd, text, bytes, at);
    if (n < 0 && errno == EINTR) continue;
    if (n <= 0) return 0;
    text += n, bytes -= n, at += n;
  }
  return 1;
}

static void unmap(void) {
  if (file.window) munmap(file.window, WINDOW);
  file.window = NULL;
}

/* Writing the window first makes a full disk an error here, and not a SIGBUS later. */
static void map_window(int fd) {
  static char blank_lines[WINDOW];
  if (!blank_lines[0]) memset(blank_lines, '\n', WINDOW);
  unmap();
  file.window_at = file.length / WINDOW * WINDOW;
  void *window = MAP_FAILED;
  if (write_all(fd, blank_lines, file.window_at + WINDOW - file.length, file.length))
    window = mmap(NULL, WINDOW, PROT_READ | PROT_WRITE, MAP_SHARED, fd, file.window_at);
  if (window == MAP_FAILED) {
    file.unbuffered = 1;
    return;
  }
  file.window = window;
#ifdef MADV_POPULATE_WRITE
  madvise(window, WINDOW, MADV_POPULATE_WRITE);
#endif
}

static void put(off_t at, const char *text, size_t bytes) {
  if (file.window && at >= file.window_at && at + (off_t)bytes <= file.window_at + WINDOW) {
    memcpy(file.window + (at - file.window_at), text, bytes);
    return;
  }
  int saved = errno, fd = open_log();
  if (fd < 0 || !write_all(fd, text, bytes, at)) fail();
  else if (!file.unbuffered && at + (off_t)bytes == file.length) map_window(fd);
  if (fd >= 0) close(fd);
  errno = saved;
}

off_t log_append(const char *line, size_t bytes) {
  pthread_mutex_lock(&lock);
  off_t at = file.length;
  file.length += bytes;
  if (!file.failed) put(at, line, bytes);
  if (file.failed) at = -1;
  pthread_mutex_unlock(&lock);
  return at;
}

void log_replace(off_t at, const char *text, size_t bytes) {
  pthread_mutex_lock(&lock);
  if (!file.failed) put(at, text, bytes);
  pthread_mutex_unlock(&lock);
}

/* The runtimes shut down in any order, so a few lines may still follow. */
__attribute__((destructor)) void log_trim(void) {
  pthread_mutex_lock(&lock);
  unmap();
  file.unbuffered = 1;
  if (file.path[0] && !file.failed && truncate(file.path, file.length)) fail();
  pthread_mutex_unlock(&lock);
}

static void before_fork(void) { pthread_mutex_lock(&lock); }
static void in_parent(void) { pthread_mutex_unlock(&lock); }
static void in_child(void) {
  unmap();
  memset(&file, 0, sizeof file);
  pthread_mutex_unlock(&lock);
}

/* launched_rank is -1 unless a launcher stands between kernlens and this process. */
static long launched_rank(void) {
  const char *names = getenv("KERNLENS_CAPTURE_RANKS");
  char name[64], *end;
  for (int length; names && sscanf(names, "%63[^,]%n", name, &length) == 1; names += length + (names[length] == ',')) {
    const char *text = getenv(name);
    if (!text || !*text) continue;
    long rank = strtol(text, &end, 10);
    return *end ? -1 : rank;
  }
  return -1;
}

int log_prepare(void) {
  /* libomp starts its tool again after a fork. */
  if (folder) return 1;
  const char *events = getenv("KERNLENS_CAPTURE_EVENTS"), *marks_folder = getenv("KERNLENS_CAPTURE_MARKS");
  if (!events || !*events || !marks_folder || !(marks = strdup(marks_folder))) return 0;
  long rank = launched_rank();
  char *path;
  if ((rank < 0 ? asprintf(&path, "%s", events) : asprintf(&path, "%s/rank-%ld", events, rank)) < 0) return 0;
  folder = path;
  pthread_atfork(before_fork, in_parent, in_child);
  return 1;
}
