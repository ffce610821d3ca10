/* Only the runtime's LIBOMPTARGET_INFO lines name variables, source lines and kernels, and it prints them to stderr.
 * So the runtime, and nothing else in the process, is given a stderr of its own that sends those lines to the log.
 * They arrive whole, in order with the callbacks and with no system call, which a pipe could not give. */
#include "library.h"
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static FILE *runtime_stderr;
/* The user's own LIBOMPTARGET_INFO. */
static uint32_t own_mask;

/* The runtime writes a line's prefix, and then its body in one or more pieces. */
static ssize_t sort_text(void *unused, const char *text, size_t bytes) {
  (void)unused;
  static const char prefix_end[] = " info: ";
  static _Thread_local struct { char *text; size_t bytes; } line;
  int is_info = line.text || memmem(text, bytes, prefix_end, sizeof prefix_end - 1);
  if (!is_info || own_mask) fwrite(text, 1, bytes, stderr);
  char *grown = is_info && bytes ? realloc(line.text, line.bytes + bytes) : NULL;
  if (!grown) return bytes;
  memcpy(grown + line.bytes, text, bytes);
  line.text = grown, line.bytes += bytes;
  if (text[bytes - 1] == '\n') {
    log_append(line.text, line.bytes);
    free(line.text);
    line.text = NULL, line.bytes = 0;
  }
  return bytes;
}

/* An object finds stderr through its table of addresses, which the loader has made read-only but for a last part page. */
static int divert_segment(uintptr_t start, uintptr_t end) {
  uintptr_t page_bytes = sysconf(_SC_PAGESIZE);
  int diverted = 0;
  for (FILE ***slot = (FILE ***)(start & -sizeof slot); (uintptr_t)(slot + 1) <= end; slot++) {
    uintptr_t page = (uintptr_t)slot & -page_bytes;
    if (*slot != &stderr || mprotect((void *)page, page_bytes, PROT_READ | PROT_WRITE)) continue;
    *slot = &runtime_stderr, diverted = 1;
    if (page + page_bytes <= end) mprotect((void *)page, page_bytes, PROT_READ);
  }
  return diverted;
}

/* Up to LLVM 18 each plugin is a library too, named libomptarget.rtl.DEVICE.so. */
static int divert_object(struct dl_phdr_info *object, size_t size, void *runtime) {
  (void)size;
  const char *name = basename(object->dlpi_name);
  if (!strstr(name, "libomptarget")) return 0;
  for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
    uintptr_t start = object->dlpi_addr + segment->p_vaddr;
    if (segment->p_type == PT_GNU_RELRO && divert_segment(start, start + segment->p_memsz) && !strstr(name, ".rtl."))
      *(const char **)runtime = object->dlpi_name;
  }
  return 0;
}

/* The lines are switched on only once they are known not to reach the user. */
void log_names(void) {
  const char *mask = getenv("KERNLENS_CAPTURE_INFO"), *own = getenv("LIBOMPTARGET_INFO"), *runtime = NULL;
  if (!mask || !*mask || !(runtime_stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = sort_text}))) return;
  setvbuf(runtime_stderr, NULL, _IONBF, 0);
  own_mask = own ? atoi(own) : 0;
  dl_iterate_phdr(divert_object, &runtime);
  void *handle = runtime ? dlopen(runtime, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  void (*set_mask)(uint32_t) = handle ? (void (*)(uint32_t))dlsym(handle, "__tgt_set_info_flag") : NULL;
  if (!set_mask) return;
  set_mask(own_mask | atoi(mask));
  leave_mark("named");
}
