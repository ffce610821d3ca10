// One buffer for each way in which a type can be written. -DBUG=1 changes three elements.
#include <stdint.h>
#include <stdlib.h>
#ifndef BUG
#define BUG 0
#endif
typedef float real;
struct Vec3 { real x, y, z; };
struct Tag {};
struct Wrapped : Tag, Vec3 { float w[2]; static int count; };
struct Particle { double mass; int id; };
struct Node { Node *next; long weight; };
struct Grid { int n; double *cell; };
enum Colour : uint16_t { red, green };
template <class T> T *zeros(int n) { return (T *)calloc(n, sizeof(T)); }
int main() {
  int n = 40;
  Vec3 *pos = zeros<Vec3>(n);
  Wrapped *wrap = zeros<Wrapped>(n);
  double _Complex *wave = zeros<double _Complex>(n);
  Particle *part = zeros<Particle>(n);
  Node *list = zeros<Node>(n);
  _Float16 *half = zeros<_Float16>(n);
  __bf16 *brain = zeros<__bf16>(n);
  Colour *tint = zeros<Colour>(n);
  bool *flag = zeros<bool>(n);
  long double *wide = zeros<long double>(n);
  const volatile int8_t *__restrict tiny = zeros<int8_t>(n);
  float table[6][4] = {};
#pragma omp target map(pos[0:n], wrap[0:n], wave[0:n], part[0:n], list[0:n], half[0:n], brain[0:n]) \
    map(tint[0:n], flag[0:n], wide[0:n], table) map(to : tiny[0:n])
  for (int i = 0; i < n; i++) {
    pos[i] = {1.f * i, 2.f + (BUG && i == 7), 3};
    part[i] = {0.5 * i, i + (BUG && i == 9)};
    wrap[i].w[1] = i, wave[i] = i, list[i].weight = tiny[i] + 1;
    *(short *)&half[i] = 0x3c00 + i;
    *(short *)&brain[i] = 0x3f80 + i;
    tint[i] = green, flag[i] = true, wide[i] = i, table[i % 6][1] = i;
  }
  Grid grid = {n, zeros<double>(n)};
#pragma omp target map(grid, grid.cell[0:n])
  for (int i = 0; i < grid.n; i++) grid.cell[i] = i * 0.1;
  float *part_of = zeros<float>(n), weights[3] = {1, 2, 3};
#pragma omp target map(part_of[8:16]) firstprivate(weights)
  for (int i = 8; i < 24; i++) part_of[i] = weights[i % 3] + (BUG && i == 11);
}
