"""Learns from three simulators that other people wrote, with the advice that a user would have.

Their true moments are known here, so the last column can check the certificate.
"""

import emcee
import numpy as np
import QuantLib as ql
import stim

import gaussadvice as ga

EPSILON = 0.1


def posterior():
    """emcee on a regression's posterior. The advice is the posterior from before the last data."""
    rng = np.random.default_rng(0)
    parameters, walkers, points = 20, 48, 2000
    design = rng.standard_normal((points, parameters)) + 0.5
    measured = design @ rng.standard_normal(parameters) + rng.standard_normal(points)

    def given_first(count):
        covariance = np.linalg.inv(design[:count].T @ design[:count])
        return ga.Gaussian(covariance @ design[:count].T @ measured[:count], covariance)

    truth = given_first(points)
    chain = emcee.EnsembleSampler(
        walkers, parameters, truth.logpdf, moves=emcee.moves.DEMove(), vectorize=True
    )
    chain.random_state = np.random.RandomState(0).get_state()
    start = truth.sample(walkers, rng).round(6)  # The chain would amplify a CPU's last bits.
    steps = chain.sample(start, iterations=10**9, thin_by=20, store=False)
    return ga.learn_gaussian, (state.coords for state in steps), given_first(points - 1), truth


def stock_paths():
    """QuantLib's lognormal weekly returns. The advice is yesterday's, before volatility rose."""
    weeks, drift = 52, 0.05
    yesterday, today = 0.4, 0.42  # Volatilities.

    def moments(volatility):
        growth = np.exp(drift / weeks)
        return ga.Gaussian(np.full(weeks, growth), growth**2 * np.expm1(volatility**2 / weeks))

    process = ql.OrnsteinUhlenbeckProcess(0.0, today)  # A Brownian motion: the log of the price.
    uniforms = ql.UniformRandomSequenceGenerator(weeks, ql.UniformRandomGenerator(1))
    paths = ql.GaussianPathGenerator(
        process, 1.0, weeks, ql.GaussianRandomSequenceGenerator(uniforms), False
    )

    def draw(n):
        logs = np.array([list(paths.next().value()) for _ in range(n)])
        return np.exp(np.diff(logs) + (drift - today**2 / 2) / weeks)

    return ga.learn_gaussian, draw, moments(yesterday), moments(today)


def detectors():
    """stim's correlated detector bits in a surface code. The advice is for a little less noise."""
    assumed_noise, true_noise = 0.005, 0.0055

    def circuit(noise):
        return stim.Circuit.generated(
            "surface_code:rotated_memory_x",
            distance=7,
            rounds=20,
            after_clifford_depolarization=noise,
        )

    def rates(noise):
        """A detector fires if an odd number of the independent errors that reach it occur."""
        model = circuit(noise).detector_error_model().flattened()
        signs = np.ones(model.num_detectors)
        for error in (step for step in model if step.type == "error"):
            for target in error.targets_copy():
                if target.is_relative_detector_id():
                    signs[target.val] *= 1 - 2 * error.args_copy()[0]
        return ga.BinaryProduct((1 - signs) / 2)

    draw = circuit(true_noise).compile_detector_sampler(seed=0).sample
    return ga.learn_product, draw, rates(assumed_noise), rates(true_noise)


def main():
    for simulator in (posterior, stock_paths, detectors):
        learn, source, advice, truth = simulator()
        result = learn(source, advice, epsilon=EPSILON)
        print(f"\n{simulator.__doc__}\n{learn.__name__}: {result}")
        print(f"  saved      {result.n_without_advice - result.n_samples:,} rows")
        ours, advices = (ga.total_variation(guess, truth) for guess in (result, advice))
        print(f"  true TV    {ours:.3f}, and the advice's was {advices:.3f}")


if __name__ == "__main__":
    main()
