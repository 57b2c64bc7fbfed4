"""Each public job beside its best alternative. A group is a module whose `races` yields them."""

GROUPS = (
    "summaries",
    "distributions",
    "estimators",
    "certificates",
    "learners",
    "studies",
    "solvers",
    "testers",
)
