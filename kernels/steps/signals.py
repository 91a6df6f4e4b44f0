"""Signal processing and estimation: a spectrogram and a Kalman filter."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from flopcal.kernels.step import Array, Work, scaled

SAMPLE_RATE = 16_000
FRAME = 400
HOP = 160
PRE_EMPHASIS = 0.97
POWER_FLOOR = 1e-10


class LinearSystem(NamedTuple):
    transition: Array
    observation: Array
    process_noise: Array
    sensor_noise: Array


def log_mel(audio: Array, window: Array, filterbank: Array) -> Array:
    """Decibels, by frame and mel band."""
    emphasised = audio[1:] - PRE_EMPHASIS * audio[:-1]
    frames = sliding_window_view(emphasised, len(window))[::HOP] * window
    power = np.abs(np.fft.rfft(frames)) ** 2
    decibels: Array = 10 * np.log10(power @ filterbank.T + POWER_FLOOR)
    return decibels


def kalman_filter(system: LinearSystem, readings: Array) -> tuple[Array, Array]:
    """The state after each reading, and the last covariance, from a standard normal prior."""
    f, h, q, r = system
    identity = np.eye(len(f))
    state, covariance = np.zeros(len(f)), identity
    states = np.empty((len(readings), len(f)))
    for index, reading in enumerate(readings):
        state = f @ state
        covariance = f @ covariance @ f.T + q
        gain = covariance @ h.T @ np.linalg.inv(h @ covariance @ h.T + r)
        state = state + gain @ (reading - h @ state)
        covariance = (identity - gain @ h) @ covariance
        states[index] = state
    return states, covariance


def build_spectrogram(rng: np.random.Generator, scale: float) -> Work:
    time = np.arange(scaled(20 * SAMPLE_RATE, scale, least=2 * FRAME)) / SAMPLE_RATE
    phase = 2 * np.pi * (140 * time + 8 * np.sin(2 * np.pi * 0.7 * time))
    audio = rng.normal(0, 0.02, len(time))
    for harmonic in range(1, 6):
        audio += 0.3 * np.sin(harmonic * phase) / harmonic
    inputs = (audio, np.hanning(FRAME), _mel_filterbank(40))
    return partial(log_mel, *(array.astype(np.float32) for array in inputs))


def build_kalman(rng: np.random.Generator, scale: float) -> Work:
    dt, sensor_error = 0.1, 0.5
    system = LinearSystem(
        transition=np.kron([[1, dt], [0, 1]], np.eye(3)),
        observation=np.eye(3, 6),
        process_noise=np.kron([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]], np.eye(3)),
        sensor_noise=sensor_error**2 * np.eye(3),
    )
    velocities = np.cumsum(rng.normal(0, dt**0.5, (scaled(400, scale), 3)), axis=0)
    track = np.cumsum(dt * velocities, axis=0)
    return partial(kalman_filter, system, rng.normal(track, sensor_error))


def _mel_filterbank(bands: int) -> Array:
    edges = 700 * np.expm1(np.linspace(0, np.log1p(SAMPLE_RATE / 2 / 700), bands + 2))
    frequencies = np.fft.rfftfreq(FRAME, 1 / SAMPLE_RATE)
    return np.array([np.interp(frequencies, edges[band : band + 3], [0, 1, 0]) for band in range(bands)])
