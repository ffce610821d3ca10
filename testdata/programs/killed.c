/* With an argument, it dies between mapping its data and using it. Its child never offloads. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int counts[100] = {0};
#pragma omp target enter data map(to : counts)
  if (argc > 1) abort();
  if (!fork()) exit(0);
  wait(NULL);
#pragma omp target
  counts[0]++;
}
