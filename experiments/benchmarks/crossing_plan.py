"""Time `choose_plan` on 85,281 crosses, beside the same programme given whole to HiGHS."""

import time

import numpy as np
import pandas as pd
import pulp

from phenoray.selection.limits import Limits
from phenoray.selection.plan import choose_plan

FEMALES, MALES = 131, 651
REQUESTS = [(20, 5, 5), (100, 10, 5), (100, 1, 1)]  # crosses, most per female, most per male
HARDER = [
    Limits(n=20, min_parents=30),
    Limits(n=20, min_per_parent=3),
    Limits(n=100, min_parents=120, max_tested=5, require=["F1 x M1"]),
    Limits(n=100, min_per_parent=3, max_per_parent=10, min_parents=50),
]


def simulated_crosses() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    female, male = np.divmod(np.arange(FEMALES * MALES), MALES)
    general = rng.normal(size=FEMALES)[female] + rng.normal(size=MALES)[male]
    return pd.DataFrame(
        {
            "female": [f"F{number}" for number in female],
            "male": [f"M{number}" for number in male],
            "score": general + 0.3 * rng.normal(size=len(male)),
            "tested": rng.random(len(male)) < 0.3,
        }
    )


def whole_programme(crosses: pd.DataFrame, n: int, per_female: int, per_male: int) -> float:
    problem = pulp.LpProblem("whole", pulp.LpMaximize)
    take = [problem.add_variable(f"x{row}", 0, 1, pulp.LpInteger) for row in crosses.index]
    problem += pulp.LpAffineExpression(zip(take, crosses["score"], strict=True))
    problem += pulp.lpSum(take) == n
    for role, most in (("female", per_female), ("male", per_male)):
        for rows in crosses.groupby(role).indices.values():
            problem += pulp.lpSum(take[row] for row in rows) <= most
    problem.solve(pulp.HiGHS(msg=False, gapRel=0.0, threads=1))
    return problem.objective.value()


def main() -> None:
    crosses = simulated_crosses()
    for n, per_female, per_male in REQUESTS:
        start = time.process_time()
        plan = choose_plan(crosses, Limits(n=n, max_per_female=per_female, max_per_male=per_male))
        middle = time.process_time()
        optimum = whole_programme(crosses, n, per_female, per_male)
        print(
            f"{n} crosses, at most {per_female} per female and {per_male} per male: "
            f"{middle - start:.2f} s of CPU, against {time.process_time() - middle:.1f} s whole; "
            f"totals {plan.table['score'].sum():.6f} and {optimum:.6f}",
            flush=True,
        )
    for limits in HARDER:
        start, clock = time.process_time(), time.perf_counter()
        choose_plan(crosses, limits)
        print(
            f"{limits.model_dump(exclude_defaults=True)}: {time.process_time() - start:.2f} s of "
            f"CPU, {time.perf_counter() - clock:.2f} s by the clock",
            flush=True,
        )


if __name__ == "__main__":
    main()
