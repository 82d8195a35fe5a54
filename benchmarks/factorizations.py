"""The sparse and dense LU factorizations behind the peers in `run_peers.py`.

Each `prepare_*` function does its imports and format conversions, which are not timed.
It returns a closure that factors the matrix A and returns the operator x -> A^-1 x.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.linalg as la
import scipy.sparse as sp
import scipy.sparse.linalg as sla

from workloads import Vector

Operator = Callable[[Vector], Vector]
Factorization = Callable[[], Operator]

# The values of MUMPS's ICNTL(7).
MUMPS_AMF = 2
MUMPS_METIS = 5
# The values of PARDISO's iparm(2).
PARDISO_MINIMUM_DEGREE = 0
PARDISO_METIS = 2
# PARDISO's matrix type and phases.
PARDISO_REAL_UNSYMMETRIC = 11
PARDISO_ANALYZE_AND_FACTOR = 12
PARDISO_SOLVE = 33


def prepare_superlu(matrix: sp.csc_matrix) -> Factorization:
    """Prepare SuperLU with a symmetric ordering and diagonal pivots."""
    options = {"SymmetricMode": True}
    return lambda: sla.splu(matrix, "MMD_AT_PLUS_A", 0.0, options=options).solve


def prepare_pardiso(
    matrix: sp.csc_matrix, ordering: int = PARDISO_METIS
) -> Factorization:
    """Prepare MKL PARDISO with the fill-reducing `ordering`."""
    from pypardiso import PyPardisoSolver

    solver = PyPardisoSolver(mtype=PARDISO_REAL_UNSYMMETRIC)
    transpose = matrix.T
    # No scaling, matching, refinement or pivot perturbation; solve transposed.
    for index, value in {1: 1, 2: ordering, 10: 30, 12: 2}.items():
        solver.set_iparm(index, value)

    def factor_matrix() -> Operator:
        solver.set_phase(PARDISO_ANALYZE_AND_FACTOR)
        solver._call_pardiso(transpose, np.zeros(matrix.shape[0]))
        solver.set_phase(PARDISO_SOLVE)
        return partial(solver._call_pardiso, transpose)

    return factor_matrix


def prepare_umfpack(matrix: sp.csc_matrix) -> Factorization:
    """Prepare UMFPACK's symmetric strategy, without iterative refinement."""
    from scikits import umfpack

    matrix.indices = matrix.indices.astype(np.int64)
    matrix.indptr = matrix.indptr.astype(np.int64)
    context = umfpack.UmfpackContext("dl")
    context.control[umfpack.UMFPACK_STRATEGY] = umfpack.UMFPACK_STRATEGY_SYMMETRIC
    context.control[umfpack.UMFPACK_IRSTEP] = 0

    def factor_matrix() -> Operator:
        context.numeric(matrix)
        return partial(context.solve, umfpack.UMFPACK_A, matrix)

    return factor_matrix


def convert_to_petsc(matrix: sp.csc_matrix) -> Any:
    """Return `matrix` in PETSc's compressed-row format."""
    from petsc4py import PETSc

    rows = matrix.tocsr()
    return PETSc.Mat().createAIJ(
        matrix.shape, csr=(rows.indptr, rows.indices, rows.data)
    )


def configure_mumps(linear_solver: Any, ordering: int) -> None:
    """Make the PETSc `linear_solver` use MUMPS with the fill-reducing `ordering`."""
    from petsc4py import PETSc

    options = PETSc.Options(linear_solver.getOptionsPrefix())
    options["mat_mumps_icntl_7"] = ordering
    options["mat_mumps_icntl_6"] = 0  # no matching
    options["mat_mumps_icntl_8"] = 0  # no scaling
    options["mat_mumps_cntl_1"] = 0.0  # no pivoting
    linear_solver.setType("preonly")
    linear_solver.getPC().setType("lu")
    linear_solver.getPC().setFactorSolverType("mumps")


def prepare_mumps(matrix: sp.csc_matrix, ordering: int) -> Factorization:
    """Prepare MUMPS, through PETSc, with the fill-reducing `ordering`."""
    from petsc4py import PETSc

    petsc_matrix = convert_to_petsc(matrix)
    linear_solver = PETSc.KSP().create()
    linear_solver.setOperators(petsc_matrix)
    configure_mumps(linear_solver, ordering)
    right_hand_side, solution = petsc_matrix.createVecs()

    def apply_inverse(vector: Vector) -> Vector:
        right_hand_side.array = vector
        linear_solver.solve(right_hand_side, solution)
        return np.array(solution.array_r)

    def factor_matrix() -> Operator:
        linear_solver.setUp()
        return apply_inverse

    return factor_matrix


def prepare_dense_lu(matrix: sp.csc_matrix) -> Factorization:
    """Prepare LAPACK's dgetrf."""
    dense = matrix.toarray(order="F")

    def factor_matrix() -> Operator:
        factors, pivots, _ = la.lapack.dgetrf(dense)
        return lambda vector: la.lapack.dgetrs(factors, pivots, vector)[0]

    return factor_matrix


def prepare_tridiagonal_lu(matrix: sp.csc_matrix) -> Factorization:
    """Prepare LAPACK's dgttrf."""
    require_tridiagonal(matrix)
    subdiagonal = matrix.diagonal(-1)
    # dgttrf always pivots; one more ulp on the diagonal prevents most row swaps.
    diagonal = matrix.diagonal() * (1 + np.finfo(np.float64).eps)
    superdiagonal = matrix.diagonal(1)

    def factor_matrix() -> Operator:
        *factors, _ = la.lapack.dgttrf(subdiagonal, diagonal, superdiagonal)
        return lambda vector: la.lapack.dgttrs(*factors, vector)[0]

    return factor_matrix


def require_tridiagonal(matrix: sp.spmatrix) -> None:
    """Raise ValueError unless `matrix` is tridiagonal."""
    entry_count = sp.triu(matrix, 2).nnz + sp.tril(matrix, -2).nnz
    if entry_count:
        raise ValueError(f"matrix must be tridiagonal, got {entry_count} other entries")
