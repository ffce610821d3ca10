/* overhead LAUNCHES KERNEL_MICROSECONDS BYTES: each launch copies two buffers in and one out.
 * The kernel waits by the clock, so that any change in the run's length is the capture's. */
#include <omp.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
  long launches = atol(argv[1]), bytes = atol(argv[3]);
  double seconds = atof(argv[2]) / 1e6;
  char *a = memset(malloc(bytes), 1, bytes), *b = memset(malloc(bytes), 2, bytes), *c = memset(malloc(bytes), 3, bytes);
  for (long i = 0; i < launches; i++) {
#pragma omp target map(to : a[0:bytes], b[0:bytes]) map(from : c[0:bytes])
    {
      for (double start = omp_get_wtime(); omp_get_wtime() - start < seconds;) {}
      c[0] = a[0] + b[0];
    }
  }
  return c[0] != 3;
}
