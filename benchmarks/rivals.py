"""The same jobs as an expert would write them with NumPy, SciPy and scikit-learn."""

import numpy as np
from scipy import integrate, linalg, optimize, sparse, special, stats
from sklearn.linear_model import LassoLarsCV


def project_by_sorting(v, radius):
    """Projects each vector along the last axis."""
    magnitudes = np.abs(v)
    sums = np.cumsum(np.sort(magnitudes, axis=-1)[..., ::-1], axis=-1)
    threshold = (
        ((sums - radius) / np.arange(1, v.shape[-1] + 1)).max(axis=-1, keepdims=True).clip(0)
    )
    return v - v.clip(-threshold, threshold)


def l1_ball_study(shift, n, radius, replicates, rng):
    """Draws the means directly, in blocks that stay in cache."""
    errors = []
    for _ in range(replicates // 100):
        means = shift + rng.standard_normal((100, len(shift))) / np.sqrt(n)
        misses = project_by_sorting(means, radius) - shift
        errors.append(np.sqrt(np.einsum("ij,ij->i", misses, misses)))
    return np.concatenate(errors)


def lasso_lars_cv(rows):
    """The paper's experiment: each value is one observation of its coordinate."""
    n, d = rows.shape
    return LassoLarsCV(cv=5, fit_intercept=False).fit(np.tile(np.eye(d), (n, 1)), rows.ravel())


def covariance_statistic(rows):
    n, d = rows.shape
    gram, norms = rows.T @ rows if n >= d else rows @ rows.T, np.einsum("ij,ij->i", rows, rows)
    return (np.vdot(gram, gram) - norms @ norms) / (n * (n - 1)) - 2 * norms.mean() + d


def kl_divergence(p_mean, p_covariance, q_mean, q_covariance):
    p_root, q_root = np.linalg.cholesky(p_covariance), np.linalg.cholesky(q_covariance)
    solved = linalg.solve_triangular(
        q_root, np.column_stack([p_root, p_mean - q_mean]), lower=True, check_finite=False
    )
    return (np.vdot(solved, solved) - len(p_mean)) / 2 - np.log(solved.diagonal()).sum()


def osqp_lasso(gram, linear, radius, tolerance):
    """With bounds on the magnitudes as extra variables, so that the Gram matrix appears once."""
    import osqp

    d, eye = len(linear), sparse.identity(len(linear))
    cost = sparse.csc_matrix(sparse.block_diag([np.triu(gram), sparse.csc_matrix((d, d))]))
    rows = sparse.csc_matrix(sparse.bmat([[eye, -eye], [-eye, -eye], [None, np.ones((1, d))]]))
    problem, upper = osqp.OSQP(), np.append(np.zeros(2 * d), radius)
    problem.setup(
        cost,
        np.append(-linear, np.zeros(d)),
        rows,
        upper - np.inf,
        upper,
        eps_abs=tolerance,
        eps_rel=tolerance,
        verbose=False,
    )
    return problem.solve(raise_error=True).x[:d]


def empirical_gaussian(draw, n):
    """Advice-free learning, in chunks that stay in cache."""
    total = gram = 0
    for _ in range(n // 2000):
        rows = draw(2000)
        total, gram = total + rows.sum(axis=0), gram + rows.T @ rows
    return total / n, gram / n - np.outer(total, total) / n**2


def certify_mean(rows):
    n, d = rows.shape
    y = n * np.square(rows.mean(axis=0)).sum()
    return special.erf(np.sqrt(special.chndtrinc(y, d, 0.05) / n / 8)), check_columns(rows)


def check_columns(rows):
    """The statistics that the model checks need."""
    centred = rows - rows.mean(axis=0)
    squares = centred * centred
    pairs = (centred, centred), (squares, centred), (squares, squares), (centred[1:], centred[:-1])
    gram = (
        centred[:512].T @ centred[:512] if rows.shape[1] <= 100 else centred[:96] @ centred[:96].T
    )
    return [np.einsum("ij,ij->j", a, b) for a, b in pairs], np.sort(rows[:, 0]), np.vdot(gram, gram)


def certify_gaussian(rows):
    n, d = rows.shape
    covariance, mean = np.cov(rows.T, ddof=0), rows.mean(axis=0)
    root = np.linalg.cholesky(covariance)
    statistic = n * (covariance.trace() - 2 * np.log(root.diagonal()).sum() - d + mean @ mean)

    def bound(t):
        gammas = special.multigammaln((n - 1) / 2 + t * n, d) - special.multigammaln((n - 1) / 2, d)
        log_m = t * n * d * (1 + np.log(2 / n)) + gammas - d * n * (0.5 + t) * np.log1p(2 * t)
        return (t * statistic + log_m + 3) * (1 + 2 * t) / (4 * t * n)

    return optimize.minimize_scalar(bound, bounds=(1e-4, 5)).fun, check_columns(rows)


def gaussian_total_variation(p_mean, p_covariance, q_mean, q_covariance):
    variances, axes = linalg.eigh(p_covariance, q_covariance)
    shifts, logs = np.square((p_mean - q_mean) @ axes), np.log(variances).sum()

    def integrand(t):
        s = 0.5 + 1j * t
        mixed = 1 + s * (variances - 1)
        return np.exp(
            (s * logs - (np.log(mixed) + s * (1 - s) * shifts / mixed).sum()) / 2
        ).real / (0.25 + t * t)

    return 1 - integrate.quad(integrand, 0, np.inf, epsabs=1e-7, limit=500)[0] / np.pi


def product_total_variation(p, q, rng, samples):
    """Monte Carlo, which needs about a million samples for a standard error of 1e-4."""
    slopes, base = np.log(q / p * (1 - p) / (1 - q)), np.log((1 - q) / (1 - p)).sum()
    ratios = (rng.random((samples, len(p)), np.float32) < p.astype(np.float32)) @ slopes + base
    return np.maximum(-np.expm1(ratios), 0).mean()


def identity_pvalue(rows, q, rng):
    n = len(rows)
    offsets = np.vstack([rows.sum(axis=0), rng.binomial(n, q, (999, len(q)))]) - n * q
    scores = offsets * (offsets - (1 - 2 * q)) @ (1 / (q * (1 - q)))
    return (scores >= scores[0]).mean()


def closeness_pvalue(a, b, rng):
    ones = a.sum(axis=0)
    pooled = ones + b.sum(axis=0)
    counts = np.vstack(
        [ones, rng.hypergeometric(pooled, len(a) + len(b) - pooled, len(a), (999, len(ones)))]
    )
    scores = np.square(2 * counts - pooled) @ (1 / np.maximum(pooled, 1))
    return (scores >= scores[0]).mean()


def discrepancies(rows, mean, covariance):
    n, d = rows.shape
    pairs, scale = np.triu_indices(d, 1), np.sqrt(covariance.diagonal())
    gaps = np.arctanh(np.corrcoef(rows.T)[pairs]) - np.arctanh(
        (covariance / np.outer(scale, scale))[pairs]
    )
    spread = stats.chi2.cdf((n - 1) * rows.var(axis=0, ddof=1) / scale**2, n - 1)
    pvalues = (
        stats.ttest_1samp(rows, mean).pvalue,
        2 * np.minimum(spread, 1 - spread),
        2 * stats.norm.sf(np.abs(gaps) * np.sqrt(n - 3)),
    )
    return stats.false_discovery_control(np.concatenate(pvalues), method="by")


def shrink_mean(rows):
    """Nonparametric empirical Bayes by EM on a grid, with binned values."""
    z = rows.sum(axis=0) / np.sqrt(len(rows))
    counts, edges = np.histogram(z, 100)
    atoms = (edges[1:] + edges[:-1]) / 2
    likelihood, prior = np.exp(-np.square(atoms[:, None] - atoms) / 2), np.ones(100) / 100
    for _ in range(100):
        prior *= counts / (likelihood @ prior + 1e-300) @ likelihood / len(z)
    posterior = likelihood @ (prior * atoms) / (likelihood @ prior + 1e-300)
    return np.interp(z, atoms, posterior) / np.sqrt(len(rows))


def hellinger(p_mean, p_covariance, q_mean, q_covariance):
    roots = np.linalg.cholesky([p_covariance, q_covariance, (p_covariance + q_covariance) / 2])
    shift = linalg.solve_triangular(roots[2], p_mean - q_mean, lower=True, check_finite=False)
    logs = np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1)
    return np.sqrt(-np.expm1(logs @ [0.5, 0.5, -1] - shift @ shift / 8))
