"""The classroom's signal path beside SciPy and PyWavelets, and its EDF reader beside pyEDFlib."""

import io

import numpy as np
import pandas as pd
import pyedflib
import pytest
import pywt
from scipy import signal, stats

SECONDS = 20
SHORT = ["--set", f"classroom.baseline_seconds={SECONDS}", "--set", f"classroom.stage_seconds={SECONDS}"]
EYE_STATE_SPIKES = [898, 10386, 11509, 13179]


@pytest.fixture
def stages(adaparl, tmp_path):
    """The table that `adaparl stages` prints for one recording, with a made-up questionnaire."""
    items = [f"ssq{item}" for item in range(1, 17)]
    (tmp_path / "answers.csv").write_text(",".join(items) + "\n" + ",".join("0" * 16) + "\n")

    def table(recording, *more):
        printed = adaparl("stages", recording, "answers.csv", *SHORT, "--set", "classroom.rate_hz=128", *more)
        rows = [line for line in printed.splitlines() if not line.endswith(".")]
        return pd.read_csv(io.StringIO("\n".join(rows)))

    return table


def read_edf(path, scratch):
    """F3, F4 and their rate by pyEDFlib, which takes Emotiv's header only with spaces for its NUL bytes."""
    data = path.read_bytes()
    header = int(data[184:192])
    (scratch / "strict.edf").write_bytes(data[:header].replace(b"\0", b" ") + data[header:])
    with pyedflib.EdfReader(str(scratch / "strict.edf")) as file:
        labels = [label.rstrip(".") for label in file.getSignalLabels()]
        indices = [labels.index(name) for name in ("F3", "F4")]
        return np.array([file.readSignal(index) for index in indices]), file.getSampleFrequency(indices[0])


def smoothed_eye_state(shared):
    table = pd.read_csv(shared / "eeg" / "eye-state.csv")
    table.loc[EYE_STATE_SPIKES] = np.nan
    return table.interpolate()


def alpha_power(window, rate):
    sections = np.vstack(
        [signal.butter(2, 1, "highpass", fs=rate, output="sos"), signal.butter(6, 30, fs=rate, output="sos")]
    )
    filtered = signal.sosfilt(sections, window - window.mean())
    resampled = np.interp(np.arange(256) * rate / 128, np.arange(len(window)), filtered)
    bands = pywt.WaveletPacket(resampled, "db4", "periodization", maxlevel=6).get_level(6, "freq")
    return sum(np.sum(band.data**2) for band in bands[8:14]) / 256


def log_alpha_by_period(channels, rate):
    """A row for the baseline and for each stage, with a column for each window."""
    period = int(SECONDS * rate)
    whole = channels[:, : channels.shape[1] // period * period]
    windows = whole.reshape(2, -1, SECONDS // 2, int(2 * rate))
    return np.log(np.apply_along_axis(alpha_power, 3, windows, rate)).mean(axis=0)


def assert_agrees(ours, channels, rate):
    baseline, *later = log_alpha_by_period(channels, rate)
    tests = [stats.ttest_ind(stage, baseline, equal_var=False, alternative="greater") for stage in later]
    assert len(ours) == len(later) > 1
    np.testing.assert_allclose(ours.baseline_alpha_power, np.exp(baseline.mean()), rtol=1e-4)
    np.testing.assert_allclose(ours.alpha_power, np.exp(np.mean(later, axis=1)), rtol=1e-4)
    np.testing.assert_allclose(ours.t, [test.statistic for test in tests], atol=1e-3)
    np.testing.assert_allclose(ours.p, [test.pvalue for test in tests], atol=1e-3)


@pytest.mark.parametrize("rate", [128, 250, 500])
def test_an_edf_plus_file_from_pyedflib_gives_its_samples_and_its_alpha_power(stages, tmp_path, rate):
    random, time = np.random.default_rng(rate), np.arange(3 * SECONDS * rate) / rate
    written = time / 3 * np.sin(2 * np.pi * 10.5 * time) + random.normal(0, 10, (3, len(time)))
    headers = pyedflib.highlevel.make_signal_headers(["AF3", "F4", "F3"], sample_frequency=rate)
    pyedflib.highlevel.write_edf(str(tmp_path / "made.edf"), written, headers)
    channels, _ = read_edf(tmp_path / "made.edf", tmp_path)
    np.testing.assert_allclose(stages("made.edf", "--samples")[["f3", "f4"]].T, channels, atol=1e-4)
    assert_agrees(stages("made.edf"), channels, rate)


@pytest.mark.parametrize("name", ["emotiv.edf", "physionet.edf"])
def test_real_edf_samples_are_those_of_pyedflib(stages, shared, tmp_path, name):
    channels, _ = read_edf(shared / "eeg" / name, tmp_path)
    np.testing.assert_allclose(
        stages(shared / "eeg" / name, "--samples")[["f3", "f4"]].T, channels, rtol=2e-7
    )


@pytest.mark.parametrize("name", ["emotiv.edf", "physionet.edf"])
def test_real_alpha_power_is_that_of_pywavelets(stages, shared, tmp_path, name):
    assert_agrees(stages(shared / "eeg" / name), *read_edf(shared / "eeg" / name, tmp_path))


def test_eye_state_with_its_spikes_gives_what_pywavelets_finds_without_them(stages, shared):
    channels = smoothed_eye_state(shared)[["F3", "F4"]].to_numpy().T
    assert_agrees(stages(shared / "eeg" / "eye-state.csv"), channels, 128)


@pytest.mark.parametrize("seconds", [4, 10, 15, 30])
def test_eye_state_has_the_same_states_with_its_spikes_as_without(stages, shared, tmp_path, seconds):
    smoothed_eye_state(shared).to_csv(tmp_path / "smooth.csv", index=False)
    length = ["--set", f"classroom.stage_seconds={seconds}"]
    spiked, smooth = stages(shared / "eeg" / "eye-state.csv", *length), stages("smooth.csv", *length)
    assert spiked.state.notna().all()
    assert list(spiked.state) == list(smooth.state)
    np.testing.assert_allclose(spiked.dimension, smooth.dimension, atol=1e-3)
