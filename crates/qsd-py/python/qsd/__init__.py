"""Quasi-stationary distributions: where a Markov chain that must die out spends its
time, and how long it lasts.

>>> import qsd
>>> qsd.solve([[0.5, 0.25, 0.25], [0.25, 0.5, 0.25], [0, 0, 1]]).decay_rate
0.25
"""

from ._commands import analyze, mdp, solve, sweep
from ._native import VERSION as __version__
from ._native import Law
from ._results import Analysis, ConvergenceWarning, Decision, Result, Solution, Sweep

__all__ = [
    "Analysis",
    "ConvergenceWarning",
    "Decision",
    "Law",
    "Result",
    "Solution",
    "Sweep",
    "__version__",
    "analyze",
    "mdp",
    "solve",
    "sweep",
]
