"""Fits the handwritten digit 3 from a few images, with the other nine digits as the advice.

The data are Alpaydin and Kaynak's (UCI), as shipped in scikit-learn.
"""

import numpy as np
from sklearn.covariance import LedoitWolf
from sklearn.datasets import load_digits

import gaussadvice as ga

rng = np.random.default_rng(0)
pixels, digit = load_digits(return_X_y=True)
pixels += rng.random(pixels.shape)  # Spreads the 17 grey levels into a continuous scale.
advice = ga.Moments.from_rows(pixels[digit != 3]).distribution

methods = {
    "Ledoit-Wolf": lambda rows: LedoitWolf().fit(rows),
    "no advice": lambda rows: ga.estimate_gaussian(rows).distribution,
    "with advice": lambda rows: ga.estimate_gaussian(rows, advice).distribution,
}


def log_likelihood(model, rows):
    return model.logpdf(rows).mean() if isinstance(model, ga.Gaussian) else model.score(rows)


print("\nestimate_gaussian: held-out log likelihood of the digit 3, d = 64, over 10 splits")
print(f"  {'images':>6}", *(f"{name:>13}" for name in methods))
for n in (8, 16, 32, 64, 128):
    splits = [np.split(rng.permutation(pixels[digit == 3]), [n]) for _ in range(10)]
    scores = [
        [log_likelihood(fit(train), test) for fit in methods.values()] for train, test in splits
    ]
    print(f"  {n:6}", *(f"{score:13.1f}" for score in np.mean(scores, axis=0)))
