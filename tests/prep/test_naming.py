"""Naming a fault on a machine whose speed is roughly known, among other sources of impacts."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.io import savemat
from scipy.signal import fftconvolve

from bdx_prep.cli import envelope as cli
from bdx_prep.dsp.rotation import read_rotation
from bdx_prep.evidence import envelope, envelope_by_channel, envelope_files
from bdx_prep.evidence.survey import sensors_of
from bdx_prep.support.errors import BdxError
from bdx_prep.support.terminal import Commands

RATE, RPM = 12_000, 1750
ORDERS = {"inner": 5.4152, "outer": 3.5848, "ball": 4.7135, "cage": 0.3983}
NEAR_SHAFT = {"inner": 4.9484, "outer": 3.0516, "ball": 3.9805, "cage": 0.3814}


class Machine:
    """A shaft whose speed rises evenly by `ramp`, and the sounds that keep time with it."""

    def __init__(self, *, seconds=3, ramp=0.0, seed=0):
        self.rng = np.random.default_rng(seed)
        self.speed = RPM * (1 + ramp * np.linspace(-0.5, 0.5, round(seconds * RATE)))
        self.turns = np.cumsum(self.speed) / 60 / RATE

    def noise(self):
        return self.rng.standard_normal(len(self.turns))

    def running(self):
        return self.noise() + sum(np.sin(2 * np.pi * k * self.turns + k) / k for k in (1, 2, 3, 4))

    def impacts(self, order, *, passing=0.0, level=1.0):
        """`passing` is the order at which the defect goes through the load."""
        at = np.flatnonzero(np.diff(np.floor(order * self.turns)))
        train = np.zeros(len(self.turns))
        load = np.maximum(0.3 + np.cos(2 * np.pi * passing * self.turns[at]), 0)
        train[at] = load * self.rng.lognormal(0, 0.2, len(at))
        after = np.arange(60) / RATE
        rung = fftconvolve(train, np.exp(-2000 * after) * np.sin(2 * np.pi * 3500 * after))[: len(train)]
        return level * rung / rung.std()

    def tacho(self, pulses=1):
        return 5.0 * (self.turns * pulses % 1 < 0.3) + 0.1 * self.noise()


def examine(samples, **changes):
    return envelope(samples, **{"rate": RATE, "rpm": RPM * 1.03, "orders": ORDERS} | changes)


def run(*args):
    return CliRunner().invoke(Commands(commands=[cli.envelope]), ["envelope", *map(str, args)])


@pytest.mark.parametrize(("fault", "passing"), [("inner", 1), ("outer", 0), ("ball", NEAR_SHAFT["cage"])])
def test_orders_beside_shaft_harmonics_are_named_with_their_sidebands(fault, passing):
    machine = Machine()
    found = examine(machine.running() + machine.impacts(NEAR_SHAFT[fault], passing=passing), orders=NEAR_SHAFT)
    assert (found.finding, found.speed_from, found.combs) == (fault, "shaft lines", ())
    assert found.rpm == pytest.approx(RPM, rel=0.002)
    assert found.sidebands.get(fault, 0) == pytest.approx(passing, abs=0.02)


def test_without_a_shaft_line_the_speed_comes_from_the_fault():
    machine = Machine()
    samples = machine.noise() + machine.impacts(ORDERS["outer"])
    found = examine(samples)
    assert (found.finding, found.speed_from) == ("outer", "fault lines")
    assert found.rpm == pytest.approx(RPM, rel=0.002)
    assert examine(samples, rpm_tolerance=0).finding == "unexplained"
    assert examine(samples, rpm=RPM * 1.09).finding == "unexplained"
    assert examine(samples, rpm=RPM * 1.09, rpm_tolerance=10).finding == "outer"


def test_the_mains_is_not_taken_for_a_two_pole_motor():
    machine = Machine()
    hum = sum(3 * np.sin(2 * np.pi * hz * np.arange(len(machine.turns)) / RATE * RPM / 2940) for hz in (50, 100))
    found = examine(machine.running() + hum, rate=RATE * 2940 / RPM, rpm=2980)
    assert found.rpm == pytest.approx(2940, rel=0.002)


@pytest.mark.parametrize("order", [1, 3, 5, 0.5, 0.61], ids=["loose", "3 vanes", "5 vanes", "rub", "belt"])
def test_impacts_of_the_machine_are_no_bearing_fault_and_are_not_passed_over(order):
    machine = Machine()
    found = examine(machine.running() + machine.impacts(order), orders=NEAR_SHAFT)
    assert found.fault is None
    assert found.finding in ("cannot tell", "unexplained")


def test_two_faults_that_fit_equally_are_both_said_unless_sidebands_decide():
    machine = Machine()
    close = {"inner": 5.2, "ball": 5.26, "cage": 0.4}
    assert set(examine(machine.running() + machine.impacts(5.23), orders=close).finding.split(" or ")) == {
        "inner",
        "ball",
    }
    assert examine(machine.running() + machine.impacts(5.23, passing=1), orders=close).finding == "inner"
    assert examine(machine.running() + machine.impacts(5.23, passing=0.4), orders=close).finding == "ball"


def test_two_faults_at_once():
    machine = Machine()
    both = machine.impacts(ORDERS["outer"]) + machine.impacts(ORDERS["inner"], passing=1)
    assert set(examine(machine.running() + both).finding.split(" and ")) == {"inner", "outer"}


@pytest.mark.parametrize("orders", [None, ORDERS])
@pytest.mark.parametrize(("order", "passing"), [(6.37, 1), (12.7, 0), (2 * ORDERS["outer"], 0)])
def test_a_comb_that_fits_nothing_is_listed(orders, order, passing):
    machine = Machine()
    found = examine(machine.running() + machine.impacts(order, passing=passing), orders=orders)
    (comb,) = found.combs
    assert found.finding == "unexplained"
    assert (comb.order, comb.hz) == pytest.approx((order, order * RPM / 60), rel=0.003)
    assert (comb.sidebands or 0) == pytest.approx(passing, abs=0.02)
    assert examine(machine.running(), orders=orders).finding == "none"


def test_impacts_without_a_rhythm_are_noted():
    machine = Machine()
    knocks = np.convolve(machine.noise() ** 7, np.hanning(5) * [1, -1, 1, -1, 1], "same")
    found = examine(machine.running() + np.tanh(knocks / 3000) * 60)
    assert found.fault is None
    assert "no steady rhythm" in found.note


def test_axes_pool_their_evidence():
    gains = []
    for seed in range(3):
        machine = Machine(seconds=0.6, seed=seed)
        axes = [machine.running() + machine.impacts(ORDERS["outer"], level=0.45) for _ in range(3)]
        gains.append(examine(axes, names="xyz").scores["outer"] - examine(axes).scores["outer"])
    assert min(gains) > 0
    assert np.mean(gains) > 0.5
    copies = [axes[0]] * 3
    assert examine(copies, names="xyz").scores["outer"] <= examine(axes[0]).scores["outer"]


def test_axes_are_known_by_their_names():
    names = ["DE_x", "FE_x", "DE_y", "AccX", "AccZ", "Horizontal_vibration", "Vertical_vibration", "0", "1", "aux"]
    assert sensors_of(names) == [[0, 2], [1], [3, 4], [5, 6], [7], [8], [9]]


def test_the_source_is_named_among_sensors_and_a_dead_one_is_noted():
    machine = Machine()
    fault = machine.impacts(ORDERS["outer"])
    sensors = [0.2 * (0.5 * machine.running() + fault), machine.running() + fault, machine.running(), 0 * fault]
    found = examine(sensors, names=["near", "source", "far", "dead"])
    assert (found.finding, found.channel) == ("outer", "source")
    assert found.channels["near"] > found.channels["source"] > 0 > found.channels["far"]
    assert "Channel dead: It is flat" in found.note
    each = envelope_by_channel(np.array(sensors), rate=RATE, rpm=RPM, orders=ORDERS)
    assert [evidence.finding for evidence in each] == ["outer", "outer", "none", "cannot tell"]


@pytest.mark.parametrize("speed", ["rpm", "slow rpm", "Hz", "tacho", "encoder"])
def test_a_speed_channel_undoes_a_ramp(speed):
    machine = Machine(seconds=6, ramp=0.25)
    samples = machine.noise() + machine.impacts(ORDERS["inner"], passing=1)
    values = {
        "rpm": machine.speed + 5 * machine.noise(),
        "slow rpm": machine.speed[60::120],
        "Hz": machine.speed / 60,
        "tacho": machine.tacho(),
        "encoder": machine.tacho(12),
    }[speed]
    found = examine(samples, speed=values)
    assert (found.finding, found.speed_from) == ("inner", "speed channel")
    assert found.rpm_range == pytest.approx((0.875 * RPM, 1.125 * RPM), rel=0.01)
    assert examine(samples, steady=True).fault is None


def test_lost_and_stray_pulses_change_nothing():
    machine = Machine(ramp=0.2)
    tacho = machine.tacho()
    tacho[(machine.turns > 19.9) & (machine.turns < 20.5)] = 0
    tacho[(machine.turns > 40.55) & (machine.turns < 40.6)] = 5
    rotation = read_rotation(tacho, rate=RATE)
    turned = np.interp(rotation.seconds * RATE, np.arange(len(tacho)), machine.turns)
    assert np.ptp(turned - rotation.turns) < 0.02


def test_a_standstill_is_left_out():
    machine = Machine()
    samples = np.append(0.5 * machine.noise(), machine.noise() + machine.impacts(ORDERS["outer"]))
    found = examine(samples, rpm=None, speed=np.append(0 * machine.speed, machine.speed))
    assert (found.finding, round(found.rpm)) == ("outer", RPM)
    assert "Only 3" in found.note


@pytest.mark.parametrize(
    ("speed", "words"),
    [(np.zeros(100), "0 turns"), (np.full(100, np.nan), "no values"), (Machine().noise(), "neither a speed")],
)
def test_a_channel_that_is_no_speed_is_refused(speed, words):
    with pytest.raises(BdxError, match=words):
        examine(Machine().running(), speed=speed)


@pytest.mark.parametrize(("shaft_line", "how"), [(True, "shaft's lines"), (False, "as a ramp")])
def test_a_drift_is_followed_without_a_speed_channel(shaft_line, how):
    machine = Machine(ramp=0.12)
    samples = (machine.running() if shaft_line else machine.noise()) + machine.impacts(ORDERS["outer"], level=0.7)
    found = examine(samples)
    assert found.finding == "outer"
    assert found.rpm_range == pytest.approx((0.94 * RPM, 1.06 * RPM), rel=0.01)
    assert how in found.note
    steady = Machine()
    assert examine(steady.running() + steady.impacts(ORDERS["outer"])).rpm_range is None


def test_a_sharp_shaft_spares_the_search_for_a_drift(monkeypatch):
    searched = []
    monkeypatch.setattr("bdx_prep.evidence.survey.follow_shaft", lambda *_, **__: searched.append(True))
    for ramp, searches in ((0, 0), (0.12, 1)):
        machine = Machine(ramp=ramp)
        harmonics = sum(np.sin(2 * np.pi * order * machine.turns) for order in range(1, 9))
        examine(machine.noise() + harmonics)
        assert len(searched) == searches


@pytest.fixture
def run_up(tmp_path):
    machine = Machine(ramp=0.2)
    fault = machine.impacts(ORDERS["inner"], passing=1)
    speed = machine.speed + machine.noise()
    columns = {"fan": machine.noise(), "<b>pump": machine.noise() + fault, "rpm": speed, "key": machine.tacho()}
    table = np.column_stack([np.arange(len(fault)) / RATE, *columns.values()])
    np.savetxt(tmp_path / "up.csv", table, "%.7f", ",", header=",".join(["time (s)", *columns]), comments="")
    return tmp_path / "up.csv"


@pytest.mark.parametrize("options", [("--speed-channel", "rpm"), ("--speed-channel", "key", "--channel", 2), ()])
def test_the_command_reads_every_channel_and_the_speed(run_up, options):
    (row,) = json.loads(run(run_up, "--orders", "cwru", "--json", *options).stdout)
    assert (row["fault"], row["channel"], row["speed_from"]) == ("inner", "<b>pump", "speed channel")
    assert row["rpm"] == pytest.approx(RPM, rel=0.005)


def test_the_orders_that_a_file_states_are_used(tmp_path):
    machine = Machine()
    samples = machine.running() + machine.impacts(ORDERS["outer"])
    savemat(tmp_path / "stated.mat", {"gs": samples, "sr": RATE, **ORDERS})
    savemat(tmp_path / "unstated.mat", {"gs": samples, "sr": RATE})
    assert [result.finding for result in envelope_files(tmp_path, rpm=RPM)] == ["outer", "unexplained"]


def test_the_page_opens_with_the_most_urgent_verdict(run_up):
    folder = run_up.parent
    savemat(folder / "a sound one.mat", {"x": Machine().running(), "fs": RATE, "rpm": RPM})
    (folder / "broken.mat").write_text("<html>Not found</html>")
    result = run(folder, "--orders", "cwru", "--report", folder / "page.html")
    page = (folder / "page.html").read_text()
    assert result.exit_code == 1
    assert page.index("<h1>Damage to the inner race") < page.index("What to do next") < page.index("<img")
    assert page.count("<img") == 6
    assert "&lt;b&gt;pump" in page
    assert "<b>pump" not in page
    assert str(folder) not in page


def test_the_page_replaces_no_recording(run_up):
    before = run_up.read_bytes()
    assert "--overwrite" in run(run_up, "--report", run_up).stderr
    assert run_up.read_bytes() == before


def test_ims_at_the_publishers_rate(real_data):
    orders = cli.parse_orders(None, "16,0.331,2.815,15.17")
    files = [real_data / "ims2" / f"2004.02.{day}.06.32.39" for day in (13, 16, 18)]
    found = [result.evidence for result in envelope_files(files, rate=20_000, rpm=2000, orders=orders)]
    assert [evidence.finding for evidence in found] == ["none", "outer", "outer"]
    assert [evidence.channel for evidence in found[1:]] == ["0", "0"]


@pytest.mark.parametrize(("order", "finding"), [(ORDERS["ball"], "ball"), (4.2, "none"), (ORDERS["inner"], "none")])
def test_a_ball_that_strikes_in_bursts_is_named(order, finding):
    machine = Machine(seconds=6)
    starts = machine.rng.uniform(0, machine.turns[-1] - 1, 60)
    at = np.searchsorted(machine.turns, np.add.outer(starts, np.arange(3) / order).ravel())
    train = np.bincount(at, minlength=len(machine.turns))
    found = examine(machine.running() + np.convolve(train, 4 * machine.rng.standard_normal(12), "same"))
    assert found.finding == finding
    assert ("bursts" in (found.note or "")) == (finding == "ball")


def test_a_skidding_cage_is_allowed_for_but_not_one_that_runs_ahead():
    machine = Machine()
    behind = examine(machine.running() + machine.impacts(0.97 * ORDERS["outer"]))
    assert behind.finding == "outer"
    assert "-3.0% off" in behind.note
    assert examine(machine.running() + machine.impacts(1.03 * ORDERS["outer"])).finding == "unexplained"


def test_any_rate_speed_and_length_gives_a_result_that_json_can_hold():
    rng = np.random.default_rng(0)
    for _ in range(60):
        turn = 10 ** rng.uniform(0.7, 2.8)  # samples
        time = np.arange(round(turn * rng.uniform(14, 140))) / turn
        knocks = (time * rng.uniform(0.2, 9) % 1 < 0.1) * rng.choice([0, 3, 1000])
        samples = rng.standard_normal((rng.integers(1, 4), len(time))) * (1 + knocks) + np.sin(2 * np.pi * time)
        stated = {fault: order for fault, order in ORDERS.items() if rng.random() < 0.6}
        speed = RPM * np.linspace(rng.uniform(0.1, 1), 1, 50) if rng.random() < 0.3 else None
        changes = {"orders": stated or None, "rpm_tolerance": rng.choice([0, 4, 20]), "names": "xyz"[: len(samples)]}
        found = examine(samples, rate=turn * RPM / 60, speed=speed, **changes)
        assert json.loads(json.dumps(found.summary(), allow_nan=False))["finding"] == found.finding
        assert found.finding != "cannot tell" or found.note
