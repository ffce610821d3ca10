/* An OMPT tool that logs every target region, data operation and launch.
 * It declares the little of omp-tools.h that it needs, which OpenMP 5.1 fixes. */
#include "library.h"
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

typedef union { uint64_t value; void *pointer; } data_t;
typedef void (*function_t)(void);
typedef function_t (*lookup_t)(const char *name);
typedef int (*set_callback_t)(int event, function_t callback);
typedef int (*get_task_info_t)(int level, int *flags, data_t **task, void **frame, data_t **parallel, int *thread);
typedef struct {
  int (*initialize)(lookup_t lookup, int initial_device, data_t *tool);
  void (*finalize)(data_t *tool);
  data_t tool;
} tool_t;

enum { ON_DEVICE_INITIALIZE = 12, ON_DEVICE_FINALIZE = 13, ON_DEVICE_LOAD = 14, ON_REGION = 33, ON_DATA_OP = 34, ON_SUBMIT = 35 };
enum { BEGIN = 1, END = 2 };
enum { REGION_NOWAIT = 8 };
enum { TO_DEVICE = 2, FROM_DEVICE = 3, TRANSFER = 7, OP_ASYNC = 16 };
enum { TASK_EXPLICIT = 4, TASK_TARGET = 8 };
enum { SET_NEVER = 1 };

/* The runtime misreports the host's number, so the host is whatever was never initialised as a device. */
enum { MAX_DEVICES = 1024 };
enum place { HOST, QUEUED_DEVICE, CPU_DEVICE };
static _Atomic char places[MAX_DEVICES];

/* Set from a device's Init line to its Fini line. */
static _Atomic char running[MAX_DEVICES];

static enum place place_of(int device) { return device < 0 ? HOST : device < MAX_DEVICES ? places[device] : QUEUED_DEVICE; }

/* A copy from a device, whose line is in the log with room left for its hash. */
struct fetch {
  const void *host;
  size_t bytes;
  uint64_t region;
  off_t hash_at;
};

/* A region's callbacks all come from the thread that began it. */
static _Thread_local struct {
  uint64_t id;
  struct fetch *fetches;
  size_t count, capacity;
} thread;

static _Atomic uint64_t next_id = 0x8000000000000001;
static get_task_info_t get_task_info;

/* Lines are formatted by hand: with printf, that would be most of the cost of capturing. */
typedef struct {
  uint64_t time;
  char *end, text[1024];
} line_t;

static inline void start_line(line_t *l) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  l->time = (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
  l->end = l->text;
}

static inline void add_text(line_t *l, const char *text) { l->end = (char *)memcpy(l->end, text, strlen(text)) + strlen(text); }

static inline void add_name(line_t *l, const char *key, const char *name) {
  add_text(l, key);
  name = name ? name : "(null)";
  for (int i = 0; i < 256 && name[i]; i++) *l->end++ = (unsigned char)name[i] < ' ' ? '?' : name[i];
}

static inline void add_number(line_t *l, const char *key, int64_t number) {
  add_text(l, key);
  if (number < 0) *l->end++ = '-';
  char digits[20];
  int n = 0;
  for (uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number; n == 0 || rest; rest /= 10) digits[n++] = '0' + rest % 10;
  while (n) *l->end++ = digits[--n];
}

static inline void add_hex(line_t *l, const char *key, uint64_t number, int digits) {
  add_text(l, key);
  char *end = l->end;
  while (digits--) *end++ = "0123456789abcdef"[number >> 4 * digits & 15];
  l->end = end;
}

static inline int hex_digits(uint64_t number) { return 16 - __builtin_clzll(number | 1) / 4; }

static inline void add_pointer(line_t *l, const char *key, const void *pointer) {
  add_text(l, key);
  if (pointer) add_hex(l, "0x", (uintptr_t)pointer, hex_digits((uintptr_t)pointer));
  else add_text(l, "(nil)");
}

static inline void add_slot(line_t *l, const char *key, const data_t *slot) {
  uint64_t id = slot ? slot->value : 0;
  add_pointer(l, key, slot);
  add_hex(l, " (0x", id, hex_digits(id));
  add_text(l, ")");
}

/* Where the executable lies in memory, and how far the loader has moved it. */
static struct { uintptr_t start, bytes, shift; } executable;

static int find_executable(struct dl_phdr_info *first, size_t size, void *unused) {
  (void)size, (void)unused;
  uintptr_t low = UINTPTR_MAX, high = 0;
  for (const ElfW(Phdr) *segment = first->dlpi_phdr; segment < first->dlpi_phdr + first->dlpi_phnum; segment++) {
    if (segment->p_type != PT_LOAD) continue;
    if (segment->p_vaddr < low) low = segment->p_vaddr;
    if (segment->p_vaddr + segment->p_memsz > high) high = segment->p_vaddr + segment->p_memsz;
  }
  executable.start = first->dlpi_addr + low, executable.bytes = high - low, executable.shift = first->dlpi_addr;
  return 1;
}

/* An address in the executable is given as in its file: the same in every run, and what addr2line takes. */
static inline void add_code(line_t *l, const void *code) {
  uintptr_t address = (uintptr_t)code;
  add_pointer(l, " code=", (void *)(address - executable.start < executable.bytes ? address - executable.shift : address));
}

#define HASH_ROOM "                      "
static void add_hash(line_t *l, const void *host, size_t bytes) { add_hex(l, " hash=", hash_bytes(host, bytes), 16); }

static void add_stamp(line_t *l) {
  if (!thread.id) thread.id = syscall(SYS_gettid);
  add_number(l, " t=", l->time);
  add_number(l, " tid=", thread.id);
}

static off_t append(line_t *l) {
  *l->end++ = '\n';
  return log_append(l->text, l->end - l->text);
}

static void finish_line(line_t *l) {
  add_stamp(l);
  append(l);
}

static void note_activity(void) {
  static _Atomic int noted;
  if (!noted && !atomic_exchange(&noted, 1)) leave_mark("active");
}

static void on_device_initialize(int device, const char *type, void *handle, void *lookup, const char *documentation) {
  line_t l;
  start_line(&l);
  if (device >= 0 && device < MAX_DEVICES) places[device] = type && !strcmp(type, "generic-64bit") ? CPU_DEVICE : QUEUED_DEVICE;
  add_number(&l, "Callback Init: device_num=", device);
  add_name(&l, " type=", type);
  add_pointer(&l, " device=", handle);
  add_pointer(&l, " lookup=", lookup);
  add_pointer(&l, " doc=", documentation);
  if (device >= 0 && device < MAX_DEVICES) running[device] = 1, add_text(&l, " until=Fini");
  finish_line(&l);
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, log_names);
}

static void on_device_finalize(int device) {
  if (device < 0 || device >= MAX_DEVICES || !atomic_exchange(&running[device], 0)) return;
  line_t l;
  start_line(&l);
  add_number(&l, "Callback Fini: device_num=", device);
  finish_line(&l);
}

/* Not every runtime reports its end. With this, a log lacks Fini only if the program did not exit. */
__attribute__((destructor)) static void finalize_devices(void) {
  for (int device = 0; device < MAX_DEVICES; device++) on_device_finalize(device);
}

static void on_device_load(int device, const char *file, int64_t offset, void *in_file, size_t bytes, void *host, void *on_device, uint64_t module) {
  (void)offset, (void)in_file;
  line_t l;
  start_line(&l);
  add_number(&l, "Callback Load: device_num:", device);
  add_number(&l, " module_id:", module);
  add_name(&l, " filename:", file);
  add_pointer(&l, " host_adddr:", host); /* as LLVM's printers spell it */
  add_pointer(&l, " device_addr:", on_device);
  add_number(&l, " bytes:", bytes);
  finish_line(&l);
}

/* A nowait region ends without waiting for the device. LLVM gives it the kind of any other, but runs it as a task. */
static int copies_have_arrived(int kind, int device) {
  if (kind & REGION_NOWAIT) return 0;
  int flags = 0;
  if (get_task_info) get_task_info(0, &flags, NULL, NULL, NULL, NULL);
  return !(flags & (TASK_EXPLICIT | TASK_TARGET)) || place_of(device) == CPU_DEVICE;
}

static void hash_fetches(uint64_t region, int arrived) {
  for (; thread.count && thread.fetches[thread.count - 1].region == region; thread.count--) {
    if (!arrived) continue;
    const struct fetch *fetch = &thread.fetches[thread.count - 1];
    line_t l;
    l.end = l.text;
    add_hash(&l, fetch->host, fetch->bytes);
    log_replace(fetch->hash_at, l.text, l.end - l.text);
  }
  if (!thread.count) {
    free(thread.fetches);
    thread.fetches = NULL, thread.capacity = 0;
  }
}

static void await_fetch(struct fetch fetch) {
  if (thread.count == thread.capacity) {
    size_t capacity = 2 * thread.capacity + 8;
    struct fetch *grown = realloc(thread.fetches, capacity * sizeof fetch);
    if (!grown) return;
    thread.fetches = grown, thread.capacity = capacity;
  }
  thread.fetches[thread.count++] = fetch;
}

static void on_region(int kind, int endpoint, int device, data_t *task, data_t *target_task, data_t *region, const void *code) {
  line_t l;
  start_line(&l);
  if (endpoint != END) {
    region->value = next_id++;
  } else if (thread.count) {
    hash_fetches(region->value, copies_have_arrived(kind, device));
  }
  note_activity();
  add_number(&l, "Callback Target EMI: kind=", kind);
  add_number(&l, " endpoint=", endpoint);
  add_number(&l, " device_num=", device);
  add_slot(&l, " task_data=", task);
  add_slot(&l, " target_task_data=", target_task);
  add_slot(&l, " target_data=", region);
  add_code(&l, code);
  finish_line(&l);
}

static void on_data_op(int endpoint, data_t *target_task, data_t *region, data_t *id, int op, void *source, int source_device,
                       void *destination, int destination_device, size_t bytes, const void *code) {
  line_t l;
  start_line(&l);
  if (endpoint != END) id->value = next_id++;
  note_activity();
  add_number(&l, "  Callback DataOp EMI: endpoint=", endpoint);
  add_number(&l, " optype=", op);
  add_slot(&l, " target_task_data=", target_task);
  add_slot(&l, " target_data=", region);
  add_slot(&l, " host_op_id=", id);
  add_pointer(&l, " src=", source);
  add_number(&l, " src_device_num=", source_device);
  add_pointer(&l, " dest=", destination);
  add_number(&l, " dest_device_num=", destination_device);
  add_number(&l, " bytes=", bytes);
  add_code(&l, code);
  add_stamp(&l);

  int copy = endpoint == END ? op & ~OP_ASYNC : 0;
  enum place from = place_of(source_device), to = place_of(destination_device);
  int sends = (copy == TO_DEVICE || copy == TRANSFER) && from == HOST && to != HOST && source;
  int fetches = (copy == FROM_DEVICE || copy == TRANSFER) && from != HOST && to == HOST && destination;
  if (fetches && region && region->value) {
    /* So far the copy may only be queued. */
    size_t hash_at = l.end - l.text;
    add_text(&l, HASH_ROOM);
    off_t line_at = append(&l);
    if (line_at >= 0) await_fetch((struct fetch){destination, bytes, region->value, line_at + hash_at});
    return;
  }
  /* Outside a region, no callback tells when a queued copy has arrived. */
  if (sends) add_hash(&l, source, bytes);
  else if (fetches && from == CPU_DEVICE && !(op & OP_ASYNC)) add_hash(&l, destination, bytes);
  append(&l);
}

static void on_submit(int endpoint, data_t *region, data_t *id, unsigned teams) {
  line_t l;
  start_line(&l);
  if (endpoint != END) id->value = next_id++;
  add_number(&l, "  Callback Submit EMI: endpoint=", endpoint);
  add_number(&l, "  req_num_teams=", (int)teams);
  add_slot(&l, " target_data=", region);
  add_slot(&l, " host_op_id=", id);
  finish_line(&l);
}

static void in_forked_child(void) {
  thread.id = thread.count = 0;
  for (int device = 0; device < MAX_DEVICES; device++) running[device] = 0;
}

static int initialize(lookup_t lookup, int initial_device, data_t *tool) {
  (void)initial_device, (void)tool;
  set_callback_t set = (set_callback_t)lookup("ompt_set_callback");
  if (!set || set(ON_REGION, (function_t)on_region) <= SET_NEVER) {
    leave_mark("unsupported");
    return 0;
  }
  dl_iterate_phdr(find_executable, NULL);
  get_task_info = (get_task_info_t)lookup("ompt_get_task_info");
  set(ON_DEVICE_INITIALIZE, (function_t)on_device_initialize);
  set(ON_DEVICE_FINALIZE, (function_t)on_device_finalize);
  set(ON_DEVICE_LOAD, (function_t)on_device_load);
  set(ON_DATA_OP, (function_t)on_data_op);
  set(ON_SUBMIT, (function_t)on_submit);
  pthread_atfork(NULL, NULL, in_forked_child);
  leave_mark("loaded");
  return 1;
}

static void finalize(data_t *tool) {
  (void)tool;
  log_trim();
}

EXPORT tool_t *ompt_start_tool(unsigned version, const char *runtime) {
  (void)version, (void)runtime;
  static tool_t tool = {initialize, finalize, {0}};
  return log_prepare() ? &tool : NULL;
}
