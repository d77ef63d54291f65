C     Solves Poisson's equation on the unit square by multigrid V-cycles
C     on strips of a 1024 by 1024 grid of cells, with PVM.
C
C         multigrid [TASKS [CYCLES]]        TASKS is 1, 2, 4, 8 or 16
C
      PROGRAM MG
      IMPLICIT NONE
      INCLUDE 'fpvm3.h'
      INTEGER N, ROOM
      PARAMETER (N = 1024, ROOM = 3 * (N + 2) * (N + 2) / 2)
      DOUBLE PRECISION U(ROOM), F(ROOM), R(ROOM), FIRST, NOW, RNORM
      INTEGER TIDS(0:15), ME, NP, AT(12), LEVELS, CYCLES, L, K, INFO
      INTEGER T0, T1, RATE
      COMMON /TEAM/ TIDS, ME, NP
      SAVE U, F, R

      CALL GATHER(CYCLES)
      LEVELS = 1
      AT(1) = 1
   10 K = N / 2**(LEVELS - 1)
      IF (K / NP .GT. 1 .AND. K .GT. 4) THEN
         AT(LEVELS + 1) = AT(LEVELS) + (K + 2) * (K / NP + 2)
         LEVELS = LEVELS + 1
         GO TO 10
      END IF
      DO 20 K = 1, (N + 2) * (N / NP + 2)
         F(K) = 1D0 / N**2
   20 CONTINUE

      FIRST = RNORM(U, F, R, N, N / NP)
      NOW = FIRST
      CALL SYSTEM_CLOCK(T0, RATE)
      DO 50 K = 1, CYCLES
         CALL PMON_BEGIN('V-cycle')
         DO 30 L = 1, LEVELS - 1
            CALL DOWN(U(AT(L)), F(AT(L)), R, U(AT(L + 1)), F(AT(L + 1)),
     &                N / 2**(L - 1), N / 2**(L - 1) / NP)
   30    CONTINUE
         L = N / 2**(LEVELS - 1)
         CALL SMOOTH(U(AT(LEVELS)), F(AT(LEVELS)), L, L / NP, L * L / 4)
         DO 40 L = LEVELS - 1, 1, -1
            CALL UP(U(AT(L)), F(AT(L)), U(AT(L + 1)),
     &              N / 2**(L - 1), N / 2**(L - 1) / NP)
   40    CONTINUE
         CALL PMON_END()
         NOW = RNORM(U, F, R, N, N / NP)
         CALL PMON_COUNTER('residual', NOW / FIRST)
   50 CONTINUE
      CALL SYSTEM_CLOCK(T1)
      IF (ME .EQ. 0) THEN
         WRITE (*, '(A, I4, A, 1PE18.10)') 'after', CYCLES,
     &      ' cycles the residual is', NOW / FIRST
         WRITE (0, '(A, F9.4, A)') 'solved in', DBLE(T1-T0) / RATE, ' s'
      END IF
      CALL PVMFEXIT(INFO)
      END

C     The first task starts the others, and tells them of each other.
      SUBROUTINE GATHER(CYCLES)
      IMPLICIT NONE
      INCLUDE 'fpvm3.h'
      INTEGER CYCLES, TIDS(0:15), ME, NP, MYTID, PARENT, INFO, PLAN(2)
      CHARACTER*256 WORD
      COMMON /TEAM/ TIDS, ME, NP
      CALL PVMFMYTID(MYTID)
      IF (MYTID .LT. 0) STOP 'multigrid: is PVM running?'
      CALL PVMFPARENT(PARENT)
      IF (PARENT .LT. 0) THEN
         PLAN(1) = 4
         PLAN(2) = 10
         INFO = 0
         DO 10 ME = 1, MIN(IARGC(), 2)
            CALL GETARG(ME, WORD)
            IF (INFO .EQ. 0) READ (WORD, *, IOSTAT = INFO) PLAN(ME)
   10    CONTINUE
         NP = PLAN(1)
         IF (INFO .NE. 0 .OR. NP .LT. 1 .OR. MOD(16, MAX(NP, 1)) .NE. 0)
     &      ERROR STOP 'usage: multigrid [1|2|4|8|16 [CYCLES]]'
         TIDS(0) = MYTID
         CALL GETARG(0, WORD)
         IF (NP .GT. 1) THEN
            CALL PVMFSPAWN(WORD, PVMDEFAULT, '*', NP - 1, TIDS(1), INFO)
            IF (INFO .NE. NP - 1) ERROR STOP 'cannot start the tasks'
            CALL PVMFINITSEND(PVMDEFAULT, INFO)
            CALL PVMFPACK(INTEGER4, PLAN, 2, 1, INFO)
            CALL PVMFPACK(INTEGER4, TIDS, NP, 1, INFO)
            CALL PVMFMCAST(NP - 1, TIDS(1), 1, INFO)
         END IF
      ELSE
         CALL PVMFRECV(PARENT, 1, INFO)
         CALL PVMFUNPACK(INTEGER4, PLAN, 2, 1, INFO)
         NP = PLAN(1)
         CALL PVMFUNPACK(INTEGER4, TIDS, NP, 1, INFO)
      END IF
      CYCLES = PLAN(2)
      ME = 0
   20 IF (TIDS(ME) .NE. MYTID) THEN
         ME = ME + 1
         GO TO 20
      END IF
      END

C     Fills the border: from the neighbours, or so that the wall is 0.
      SUBROUTINE BORDER(U, N, M)
      IMPLICIT NONE
      INTEGER N, M, I, TIDS(0:15), ME, NP
      DOUBLE PRECISION U(0:N + 1, 0:M + 1)
      COMMON /TEAM/ TIDS, ME, NP
      DO 10 I = 1, N
         U(I, 0) = -U(I, 1)
         U(I, M + 1) = -U(I, M)
   10 CONTINUE
      DO 20 I = 1, M
         U(0, I) = -U(1, I)
         U(N + 1, I) = -U(N, I)
   20 CONTINUE
      IF (ME .GT. 0) CALL PUT(U(1, 1), N, ME - 1, 2)
      IF (ME .LT. NP - 1) CALL PUT(U(1, M), N, ME + 1, 2)
      IF (ME .GT. 0) CALL TAKE(U(1, 0), N, ME - 1, 2)
      IF (ME .LT. NP - 1) CALL TAKE(U(1, M + 1), N, ME + 1, 2)
      END

      SUBROUTINE PUT(X, N, TASK, TAG)
      IMPLICIT NONE
      INCLUDE 'fpvm3.h'
      INTEGER N, TASK, TAG, INFO, TIDS(0:15), ME, NP
      DOUBLE PRECISION X(N)
      COMMON /TEAM/ TIDS, ME, NP
      CALL PVMFINITSEND(PVMRAW, INFO)
      CALL PVMFPACK(REAL8, X, N, 1, INFO)
      CALL PVMFSEND(TIDS(TASK), TAG, INFO)
      END

      SUBROUTINE TAKE(X, N, TASK, TAG)
      IMPLICIT NONE
      INCLUDE 'fpvm3.h'
      INTEGER N, TASK, TAG, INFO, TIDS(0:15), ME, NP
      DOUBLE PRECISION X(N)
      COMMON /TEAM/ TIDS, ME, NP
      CALL PVMFRECV(TIDS(TASK), TAG, INFO)
      CALL PVMFUNPACK(REAL8, X, N, 1, INFO)
      END

C     Red-black Gauss-Seidel. F holds the source times a cell's area.
      SUBROUTINE SMOOTH(U, F, N, M, SWEEPS)
      IMPLICIT NONE
      INTEGER N, M, SWEEPS, I, J, K, TIDS(0:15), ME, NP
      DOUBLE PRECISION U(0:N + 1, 0:M + 1), F(0:N + 1, 0:M + 1)
      COMMON /TEAM/ TIDS, ME, NP
      DO 30 K = 1, 2 * SWEEPS
         CALL BORDER(U, N, M)
         DO 20 J = 1, M
            DO 10 I = 1 + MOD(J + K + ME * M, 2), N, 2
               U(I, J) = (F(I, J) + U(I - 1, J) + U(I + 1, J)
     &                    + U(I, J - 1) + U(I, J + 1)) / 4
   10       CONTINUE
   20    CONTINUE
   30 CONTINUE
      END

      SUBROUTINE RESID(U, F, R, N, M)
      IMPLICIT NONE
      INTEGER N, M, I, J
      DOUBLE PRECISION U(0:N + 1, 0:M + 1), F(0:N + 1, 0:M + 1), R(N, M)
      CALL BORDER(U, N, M)
      DO 20 J = 1, M
         DO 10 I = 1, N
            R(I, J) = F(I, J) + U(I - 1, J) + U(I + 1, J) + U(I, J - 1)
     &                + U(I, J + 1) - 4 * U(I, J)
   10    CONTINUE
   20 CONTINUE
      END

C     Smooths, and gives the residual to the coarser grid UC, FC.
      SUBROUTINE DOWN(U, F, R, UC, FC, N, M)
      IMPLICIT NONE
      INTEGER N, M, I, J
      DOUBLE PRECISION U(*), F(*), R(N, M)
      DOUBLE PRECISION UC(0:N/2 + 1, 0:M/2 + 1), FC(0:N/2 + 1, 0:M/2+1)
      CALL SMOOTH(U, F, N, M, 2)
      CALL RESID(U, F, R, N, M)
      DO 20 J = 1, M / 2
         DO 10 I = 1, N / 2
            UC(I, J) = 0
            FC(I, J) = R(2*I - 1, 2*J - 1) + R(2*I, 2*J - 1)
     &                 + R(2*I - 1, 2*J) + R(2*I, 2*J)
   10    CONTINUE
   20 CONTINUE
      END

C     Adds the coarser grid's correction, and smooths.
      SUBROUTINE UP(U, F, UC, N, M)
      IMPLICIT NONE
      INTEGER N, M, I, J
      DOUBLE PRECISION U(0:N + 1, 0:M + 1), F(*)
      DOUBLE PRECISION UC(0:N/2 + 1, 0:M/2 + 1)
      DO 20 J = 1, M
         DO 10 I = 1, N
            U(I, J) = U(I, J) + UC((I + 1) / 2, (J + 1) / 2)
   10    CONTINUE
   20 CONTINUE
      CALL SMOOTH(U, F, N, M, 2)
      END

C     The length of the residual. Only the first task gets all of it.
      DOUBLE PRECISION FUNCTION RNORM(U, F, R, N, M)
      IMPLICIT NONE
      INTEGER N, M, K, TIDS(0:15), ME, NP
      DOUBLE PRECISION U(*), F(*), R(N * M), TOTAL(1), PART(1)
      COMMON /TEAM/ TIDS, ME, NP
      CALL RESID(U, F, R, N, M)
      TOTAL(1) = 0
      DO 10 K = 1, N * M
         TOTAL(1) = TOTAL(1) + R(K)**2
   10 CONTINUE
      IF (ME .GT. 0) CALL PUT(TOTAL, 1, 0, 3)
      DO 20 K = 1, NP - 1
         IF (ME .EQ. 0) CALL TAKE(PART, 1, K, 3)
         IF (ME .EQ. 0) TOTAL(1) = TOTAL(1) + PART(1)
   20 CONTINUE
      RNORM = SQRT(TOTAL(1))
      END
