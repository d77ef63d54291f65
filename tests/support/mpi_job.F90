! Two messages and a sum, through the binding that BINDING chooses: 77, 90 or 2008.
program job
#if BINDING == 2008
  use mpi_f08
#elif BINDING == 90
  use mpi
#endif
  implicit none
#if BINDING == 77
  include 'mpif.h'
#endif
#if BINDING == 2008
  type(MPI_Request) :: request
#else
  integer :: request
#endif
  integer :: rank, error, numbers(3) = 1

  error = -1
  call MPI_Init(error)
  if (error /= 0) error stop 'MPI_Init left ierror unset'
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call pmon_begin('exchange  ')
  error = -1
  if (rank == 0) then
     call MPI_Send(numbers, 3, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, error) ! first send
     call MPI_Send(numbers, 2, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, error)
  else
     call MPI_Recv(numbers, 3, MPI_INTEGER, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
     call MPI_Irecv(numbers, 3, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, request, error)
     error = -1
     call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  end if
  if (error /= 0) error stop 'ierror was left unset'
  call pmon_end()
  call MPI_Allreduce(MPI_IN_PLACE, numbers, 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  call pmon_counter('sum', dble(numbers(1)))
  if (rank == 0) print '(I1)', numbers(1)
#if BINDING == 2008
  call MPI_Finalize()
#else
  call MPI_Finalize(error)
#endif
end program job
