"""Each model step's output, checked by a route that shares no code with it."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, linalg, ndimage, optimize, signal, sparse, special, stats
from scipy.cluster.vq import kmeans2
from scipy.spatial.distance import cdist

from flopcal.kernels.steps import STEPS, evidence, hessian, learning, physics, signals


def built(name, scale):
    work = STEPS[name].build(np.random.default_rng(1), scale)
    return work.args, work()


@pytest.mark.parametrize("name", STEPS)
@pytest.mark.parametrize("scale", [0.001, 0.37])
def test_a_step_repeats_itself_and_follows_its_seed(name, scale):
    work, again, other = (STEPS[name].build(np.random.default_rng(seed), scale) for seed in (5, 5, 6))
    with np.errstate(invalid="raise", divide="raise", over="raise"):
        first = pickle.dumps(work())
    assert pickle.dumps(work()) == first == pickle.dumps(again())
    assert scale < 0.01 or pickle.dumps(other()) != first


def test_importing_the_steps_does_not_import_scipy():
    code = "import sys, flopcal.kernels.steps; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_mlp_descends_the_numerical_gradient():
    (layers, x, labels, rate), (loss, updated) = built("mlp", 0.1)
    before = [array.astype(float) for layer in layers for array in layer]
    after = [array for layer in updated for array in layer]

    def loss_of(w1, b1, w2, b2, w3, b3):
        logits = ((x @ w1 + b1).clip(0) @ w2 + b2).clip(0) @ w3 + b3
        return -special.log_softmax(logits, axis=1)[range(len(x)), labels].mean()

    assert loss == pytest.approx(loss_of(*before), rel=1e-5)
    for index, array in enumerate(before):
        nudge = 1e-7 * np.random.default_rng(index).standard_normal(array.shape)
        rise = loss_of(*before[:index], array + nudge, *before[index + 1 :]) - loss_of(*before)
        assert np.sum((array - after[index]) / rate * nudge) == pytest.approx(rise, rel=1e-3)
        assert after[index].dtype == np.float32


def test_attention_matches_a_loop_over_positions_and_heads():
    (x, qkv, out, gain, shift, heads), result = built("attention", 0.05)
    assert result.dtype == np.float32
    for sequence, got in zip(x.astype(float), result, strict=True):
        q, k, v = np.hsplit((stats.zscore(sequence, axis=1) * gain + shift) @ qkv.weight + qkv.bias, 3)
        for t in range(len(sequence)):
            mixed = [
                special.softmax(k[: t + 1, head] @ q[t, head] / len(head) ** 0.5) @ v[: t + 1, head]
                for head in np.split(np.arange(x.shape[2]), heads)
            ]
            assert_allclose(got[t], sequence[t] + np.concatenate(mixed) @ out.weight + out.bias, atol=2e-4)


def test_cnn_matches_scipys_correlation_and_filters():
    (images, blocks, head), result = built("cnn", 0.1)
    x = images.transpose(3, 0, 1, 2).astype(float)
    for block in blocks:
        maps = []
        for kernels, gain, shift in zip(*block, strict=True):
            total = sum(
                ndimage.correlate(c, k[None], mode="constant") for c, k in zip(x, kernels, strict=True)
            )
            active = (stats.zscore(total, axis=None) * gain + shift).clip(0)
            maps.append(ndimage.maximum_filter(active, (1, 2, 2))[:, 1::2, 1::2])
        x = np.array(maps)
    assert result.dtype == np.float32
    assert_allclose(
        result, special.softmax(x.mean(axis=(2, 3)).T @ head.weight + head.bias, axis=1), rtol=1e-3
    )


def test_evidence_matches_a_brute_force_search_and_finds_the_true_pose():
    (model, hypotheses, seen), result = built("evidence", 0.05)
    for start, rotation, got in zip(hypotheses.locations, hypotheses.rotations, result.evidence, strict=True):
        distances = cdist([start + rotation.dot(seen.displacement)], model.tree.data)[0]
        scores = []
        for point in np.argsort(distances)[:3]:
            chord = np.linalg.norm(model.normals[point] - rotation.dot(seen.normal))
            hue = max(0, 1 - abs(model.hues[point] - seen.hue) / evidence.HUE_TOLERANCE)
            closeness = 1 - distances[point] / evidence.MATCH_DISTANCE
            scores.append((1 - chord + hue) * closeness if closeness > 0 else -1)
        assert got == pytest.approx(max(scores), abs=1e-6)
    assert result.evidence.argmax() == 0
    assert result.evidence[0] == pytest.approx(2)


def test_patches_are_ordered_by_channel_then_row_then_column():
    patches = hessian.unfold(np.arange(1, 9).reshape(1, 2, 2, 2), hessian.Conv(np.ones((1, 2, 2, 2))))
    assert_array_equal(patches, [[[[1, 3, 5, 7, 2, 4, 6, 8]]]])


def test_hessians_are_the_mean_over_samples_of_summed_outer_products():
    (samples, convs, weights), result = built("hessian", 0.3)
    expected = [0.0] * 4
    for sample in samples.astype(float):
        x, inputs = sample[0], []
        for filters, stride, dilation in convs:
            span = dilation * (filters.shape[1] - 1) + 1
            corners = range(0, len(x) - span + 1, stride)
            patches = np.array(
                [[x[i : i + span : dilation, j : j + span : dilation] for j in corners] for i in corners]
            )
            inputs.append([patch.transpose(2, 0, 1).ravel() for row in patches for patch in row])
            x = np.einsum("ijhwc,ohwc->ijo", patches, filters).clip(0)
        inputs += [np.vstack(x), (np.vstack(x) @ weights[0]).clip(0)]
        for layer, rows in enumerate(inputs):
            expected[layer] += sum(2 * np.outer(row, row) for row in rows) / len(samples)
    for got, wanted in zip(result, expected, strict=True):
        assert got.dtype == np.float32
        assert_allclose(got, wanted, rtol=1e-4, atol=1e-5)


def test_nbody_follows_an_adaptive_integrator():
    (positions, velocities, masses, dt, steps), result = built("nbody", 0.04)

    def rates(_, state):
        x, v = state.reshape(2, -1, 3)
        pulls = [
            sum(
                m * (b - a) / (np.dot(b - a, b - a) + physics.SOFTENING**2) ** 1.5
                for b, m in zip(x, masses, strict=True)
            )
            for a in x
        ]
        return np.ravel([v, pulls])

    exact = integrate.solve_ivp(
        rates, (0, dt * steps), np.ravel([positions, velocities]), rtol=1e-9, atol=1e-9
    )
    assert_allclose(np.ravel(result), exact.y[:, -1], atol=1e-5)


def test_wave_matches_the_recurrence_with_scipys_laplacian():
    (initial, courant, damping, steps), result = built("wave", 0.1)
    old = new = initial[1:-1, 1:-1].astype(float)
    for _ in range(steps):
        old, new = (
            new,
            (2 - damping) * new - (1 - damping) * old + courant**2 * ndimage.laplace(new, mode="constant"),
        )
    assert result.dtype == np.float32
    assert_allclose(result, np.pad(new, 1), atol=1e-5)


def test_vorticity_changes_at_the_rate_derived_by_hand():
    # The stream function cos x + cos 2y has vorticity cos x + 4 cos 2y, and u·∇w = -6 sin x sin 2y.
    x, y = np.meshgrid(*[np.arange(24) * np.pi / 12] * 2, indexing="ij")
    start, viscosity, dt = np.cos(x) + 4 * np.cos(2 * y), 0.1, 1e-6
    rate = 6 * np.sin(x) * np.sin(2 * y) - viscosity * (np.cos(x) + 16 * np.cos(2 * y))
    assert_allclose((physics.advect(start, viscosity, dt, 2) - start) / (2 * dt), rate, atol=1e-3)


def test_vorticity_loses_enstrophy_to_viscosity_alone():
    (start, _, dt, steps), viscous = built("vorticity", 0.4)
    assert np.sum(physics.advect(start, 0, dt, steps) ** 2) == pytest.approx(np.sum(start**2), rel=1e-6)
    assert 0.98 < np.sum(viscous**2) / np.sum(start**2) < 0.9999


def test_poisson_matches_a_direct_solve():
    (source, _), result = built("poisson", 0.25)
    line = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=source.shape)
    assert_allclose(
        result.ravel(), linalg.solve(sparse.kronsum(line, line).toarray(), source.ravel()), atol=1e-4
    )


def test_spectrogram_matches_an_explicit_fourier_matrix():
    (audio, window, filterbank), result = built("spectrogram", 0.01)
    emphasised = signal.lfilter([1, -signals.PRE_EMPHASIS], 1, audio)[1:]
    frames = [emphasised[start : start + 400] * window for start in range(0, len(emphasised) - 399, 160)]
    power = abs(np.array(frames) @ linalg.dft(400)[:, :201]) ** 2
    assert result.dtype == np.float32
    assert_allclose(10 ** (result / 10), power @ filterbank.T, rtol=2e-3)


def test_kalman_reaches_the_riccati_solution_and_its_steady_filter():
    ((f, h, q, r), readings), (states, covariance) = built("kalman", 0.5)
    prior = linalg.solve_discrete_are(f.T, h.T, q, r)
    assert_allclose(covariance, linalg.inv(linalg.inv(prior) + h.T @ linalg.inv(r) @ h), atol=1e-9)
    information = linalg.solve(prior, f @ states[-2]) + h.T @ linalg.solve(r, readings[-1])
    assert_allclose(states[-1], covariance @ information, atol=1e-7)


def test_gaussian_process_matches_the_conditional_normal():
    (x, y, queries), (mean, deviation, likelihood) = built("gaussian_process", 0.2)
    own, cross = (np.exp(-cdist(a, x, "sqeuclidean") / 2 / learning.LENGTH_SCALE**2) for a in (x, queries))
    covariance = own + learning.NOISE**2 * np.eye(len(x))
    assert_allclose(mean, cross @ linalg.inv(covariance) @ y, atol=1e-9)
    assert_allclose(deviation**2, 1 - np.diag(cross @ linalg.inv(covariance) @ cross.T), atol=1e-9)
    assert likelihood == pytest.approx(stats.multivariate_normal(cov=covariance).logpdf(y))


def test_kmeans_matches_scipy():
    (points, centres, iterations), result = built("kmeans", 0.05)
    assert result.dtype == np.float32
    assert_allclose(result, kmeans2(points, centres, iterations, minit="matrix")[0], atol=1e-4)


def test_logistic_regression_matches_a_general_minimiser():
    (x, y, _), (weights, loss) = built("logistic", 0.05)
    best = optimize.minimize(
        lambda w: -special.log_expit((2 * y - 1) * (x @ w)).sum() + learning.RIDGE / 2 * w @ w, np.zeros(30)
    )
    assert loss == pytest.approx(best.fun)
    assert_allclose(weights, best.x, atol=1e-4)


def test_option_prices_match_closed_forms():
    ((spot, strike, rate, volatility, years), normals), prices = built("option", 1)

    def lognormal_call(mean, variance):
        d = (np.log(mean / strike) + variance / 2) / variance**0.5
        return np.exp(-rate * years) * (mean * special.ndtr(d) - strike * special.ndtr(d - variance**0.5))

    # Black and Scholes; and for the average, the lognormal with the same two moments, good to about 1%.
    times = np.linspace(0, years, normals.shape[1] + 1)[1:]
    forwards = spot * np.exp(rate * times)
    square = np.mean(np.outer(forwards, forwards) * np.exp(volatility**2 * np.minimum.outer(times, times)))
    expected = {
        "european": lognormal_call(forwards[-1], volatility**2 * years),
        "asian": lognormal_call(forwards.mean(), np.log(square / forwards.mean() ** 2)),
    }
    for name, (price, error) in prices.items():
        assert abs(price - expected[name]) < 3 * error < 0.07 * price


def test_pca_matches_the_eigenvectors_of_the_correlation_matrix():
    (data, components), (scores, shares) = built("pca", 0.2)
    values, vectors = linalg.eigh(np.corrcoef(data.T))
    leading = slice(None, -components - 1, -1)
    assert_allclose(shares, values[leading] / data.shape[1])
    assert_allclose(abs(scores), abs(stats.zscore(data) @ vectors[:, leading]), atol=1e-8)


def test_tight_binding_matches_the_fermi_function_of_the_matrix():
    (hamiltonian, temperature), (density, energy) = built("tight_binding", 0.15)
    # Matsubara's sum needs only inverses; its tail past the last pole falls as 1 / poles.
    poles = (2 * np.arange(400) + 1) * np.pi * temperature
    identity = np.eye(len(hamiltonian))
    total = sum(linalg.inv(hamiltonian - 1j * pole * identity).real for pole in poles)
    fermi = identity / 2 - 2 * temperature * total - hamiltonian / (2 * np.pi**2 * temperature * len(poles))
    assert_allclose(density, np.diag(fermi), atol=1e-5)
    assert energy == pytest.approx(np.trace(fermi @ hamiltonian), rel=1e-5)
