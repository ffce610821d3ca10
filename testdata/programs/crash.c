/* The third launch crashes. */
int main(void) {
  int counts[100] = {0};
  for (int launch = 0; launch < 3; launch++) {
#pragma omp target map(tofrom : counts)
    if (++counts[0] == 3) *(volatile int *)0 = 1;
  }
}
