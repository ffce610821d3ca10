module solver
contains
  subroutine relax(u, v, n, w)
    integer :: n, i
    real(8) :: u(n)
    real(4), allocatable :: v(:)
    real(8) :: w
    integer :: hits(8)
    hits = 0
    !$omp target map(tofrom: u, v, hits)
    do i = 1, n
      u(i) = u(i) * w
      v(i) = v(i) + 1
      hits(1) = 1
    end do
    !$omp end target
  end subroutine
end module
program main
  use solver
  real(8) :: u(100)
  real(4), allocatable :: v(:)
  allocate(v(100))
  u = 1; v = 2
  call relax(u, v, 100, 0.5d0)
  print *, u(1), v(1)
end program
