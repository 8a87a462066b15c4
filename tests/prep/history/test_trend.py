import json
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import bdx_prep
from bdx_prep.cli import main
from bdx_prep.history import memory
from bdx_prep.simulate import ORDERS, RATE, simulate_life, simulate_signal

BEARING = ["--rpm", "1800", "--orders", ",".join(map(str, ORDERS.values()))]
SOUND = 24  # snapshots before the fault


def signal(number, *, damage=1.0, seconds=0.6):
    fault = "outer" if number >= SOUND else "normal"
    return simulate_signal(fault, rpm=1800, seconds=seconds, seed=number, damage=damage)


def name(number):
    return f"{datetime(2025, 3, 31) + timedelta(hours=number):%d.%m.%Y_%H%M}.npy"  # not in natural order


def write(folder, numbers):
    folder.mkdir(exist_ok=True)
    for number in numbers:
        np.save(folder / name(number), np.stack([signal(number, damage=0.45), signal(number)], axis=1))
    return folder


def run(folder, *options):
    return CliRunner().invoke(main, ["trend", str(folder), "--rate", str(RATE), *map(str, options)])


@pytest.fixture(autouse=True)
def _cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BDX_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def inbox(tmp_path):
    return write(tmp_path / "inbox", range(30))


@pytest.fixture
def reads(monkeypatch):
    """The files that have been read."""
    files = []
    take = memory.take_snapshots
    monkeypatch.setattr(memory, "take_snapshots", lambda *task: files.append(task[1]) or take(*task))
    return files


def test_the_states_and_exit_statuses_follow_the_life(tmp_path):
    folder = write(tmp_path / "inbox", [])
    seen = []
    for numbers in ([], range(10), range(10, SOUND), range(SOUND, 30)):
        result = run(write(folder, numbers), "--json", *BEARING)
        channels = json.loads(result.stdout)
        seen.append((result.exit_code, [channel["state"] for channel in channels]))
    assert seen == [(0, []), (0, ["learning"] * 2), (0, ["normal"] * 2), (3, ["alarm"] * 2)]
    carrier, source = channels
    assert (source["onset_file"], source["alarm_file"]) == (name(SOUND), name(SOUND + 2))
    assert source["alarm_time"] == "2025-04-01T02:00:00"
    assert (source["fault"], carrier["fault"], carrier["source"]) == ("outer", None, source["channel"])
    assert run(tmp_path / "absent").exit_code == 1


def test_without_a_bearing_only_the_name_is_missing(inbox):
    plain = bdx_prep.trend(inbox, rate=RATE).channels[1]
    assert (plain.fault, plain.is_source, plain.alarm_file) == (None, True, name(SOUND + 2))
    assert plain.impact_hz == pytest.approx(30 * ORDERS["outer"], rel=0.01)


def test_a_repeat_reads_only_new_and_changed_files_and_equals_a_fresh_run(inbox, reads, tmp_path):
    bdx_prep.trend(inbox, rate=RATE)
    reads.clear()
    write(inbox, [3, 30])
    repeated = bdx_prep.trend(inbox, rate=RATE)
    assert sorted(reads) == sorted([name(3), name(30)])
    shutil.rmtree(tmp_path / "cache")
    fresh = bdx_prep.trend(inbox, rate=RATE)
    assert repeated.summary() == fresh.summary()
    assert repeated.table().equals(fresh.table())


def test_an_interrupted_run_keeps_its_work(inbox, monkeypatch):
    take = memory.take_snapshots
    files = []

    def interrupted(*task):
        files.append(task[1])
        if len(files) == 20:
            raise RuntimeError("killed")
        return take(*task)

    monkeypatch.setattr(memory, "take_snapshots", interrupted)
    with pytest.raises(RuntimeError):
        bdx_prep.trend(inbox, rate=RATE)
    assert bdx_prep.trend(inbox, rate=RATE).alarm
    assert len(files) == 31


@pytest.mark.parametrize("share", [0, 0.01, 0.6])
def test_a_half_written_file_waits(tmp_path, share):
    for number in range(4):
        np.savetxt(tmp_path / f"{number}.csv", signal(number, seconds=0.2), "%.4f")
    last = tmp_path / "3.csv"
    whole = last.read_bytes()
    last.write_bytes(whole[: int(share * len(whole))])
    waiting = bdx_prep.trend(tmp_path, rate=RATE, files="?.csv")
    assert (len(waiting.series.files), [aside.file for aside in waiting.series.set_aside]) == (3, ["3.csv"])
    last.write_bytes(whole)
    assert len(bdx_prep.trend(tmp_path, rate=RATE, files="?.csv").series.files) == 4


def test_other_files_are_set_aside_and_counted(inbox):
    for number in range(2):
        np.savetxt(inbox / f"temp_{number}.csv", np.linspace(60, 61, 600))
    result = run(inbox, "--csv", inbox / "trend.csv")
    assert (result.exit_code, "Set aside 2 files" in result.stderr) == (3, True)
    assert run(inbox, "--csv", inbox / "trend.csv").stderr.count("Set aside 2 files") == 1


def test_a_logger_that_writes_rubbish_is_an_error(tmp_path):
    for number in range(25):
        np.save(tmp_path / f"{number}.npy", signal(number % SOUND, seconds=0.2))
    for number in range(25, 28):
        (tmp_path / f"{number}.npy").write_text("disk full")
    result = run(tmp_path, "--files", "*.npy")
    assert (result.exit_code, "not being watched" in result.stderr) == (1, True)


def test_a_missing_rate_is_an_error(inbox):
    result = CliRunner().invoke(main, ["trend", str(inbox)])
    assert (result.exit_code, "--rate" in result.stderr) == (1, True)


@pytest.mark.parametrize("pattern", ["{}_{}.npy", "{}/{}.npy", "{}_2025-03-01_0{}00.npy"])
def test_two_machines_in_one_folder_are_refused(tmp_path, pattern):
    for machine in ("fan", "pump"):
        (tmp_path / "in" / machine).mkdir(parents=True)
        for number in range(4):
            np.save(tmp_path / "in" / pattern.format(machine, number), signal(number, seconds=0.2))
    with pytest.raises(bdx_prep.BdxError, match="--files"):
        bdx_prep.trend(tmp_path / "in", rate=RATE)
    assert len(bdx_prep.trend(tmp_path / "in", rate=RATE, files="pump*").series.files) == 4


def test_removed_files_are_missed_or_remembered(inbox):
    before = bdx_prep.trend(inbox, rate=RATE)
    for number in range(20):
        (inbox / name(number)).unlink()
    assert bdx_prep.trend(inbox, rate=RATE, remember=True).summary() == before.summary()
    after = bdx_prep.trend(inbox, rate=RATE)
    assert (after.channels[0].state, "--remember" in after.notices[0]) == ("learning", True)


@pytest.mark.parametrize("start", [name(28), "2025-04-01 03:30", "2030-01-01"])
def test_a_repair_starts_a_new_baseline(inbox, start):
    result = run(inbox, "--json", "--baseline-from", start)
    assert (result.exit_code, json.loads(result.stdout)[1]["state"]) == (0, "learning")


def test_columns_of_speed_and_temperature_are_no_channels_but_a_dead_sensor_is(tmp_path):
    for number in range(3):
        samples = signal(number, seconds=0.2)
        table = {"=x (g)": samples, "y (g)": 0.0, "rpm": 1800 + samples, "temperature": 60 + samples}
        pl.DataFrame(table).write_csv(tmp_path / f"{number}.txt")
    result = run(tmp_path, "--files", "*.txt", "--csv", tmp_path / "out.csv")
    assert "Check the sensor of channel y" in result.stdout
    table = pl.read_csv(tmp_path / "out.csv")
    assert [channel[:2] for channel in table["channel"][:3]] == ["'=", "y ", "'="]
    assert table["rpm"][0] == pytest.approx(1800, abs=0.1)
    assert table["rms"][4] == pytest.approx(samples.std())
    assert table["velocity_rms_mm_s"][0] > 0


def test_one_file_may_hold_a_snapshot_in_each_row(tmp_path):
    times = [f"2025-03-01 00:{number:02}:00" for number in range(30)]
    waveforms = [signal(number).tolist() for number in range(30)]
    pl.DataFrame({"timestamp": times, "waveform": waveforms}).write_parquet(tmp_path / "all.parquet")
    (channel,) = bdx_prep.trend(tmp_path, rate=RATE, files="all.*").channels
    assert (channel.onset_file, channel.onset_time) == (f"all.parquet[row {SOUND + 1}]", "2025-03-01T00:24:00")


def test_the_page_says_it_in_a_sentence_and_keeps_names_as_text(tmp_path):
    folder = simulate_life(tmp_path / "<b>pump", count=60)
    page = tmp_path / "page.html"
    assert run(folder, "--report", page, *BEARING).exit_code == 3
    text = page.read_text("utf-8")
    assert "an outer-race fault began in channel drive_end at 2025-03-02" in text
    assert "Envelope spectrum at" in text
    assert "<b>pump" not in text
    page.write_text("my notes")
    assert (run(folder, "--report", page).exit_code, page.read_text()) == (1, "my notes")


@pytest.mark.parametrize("count", [0, 1])
def test_a_page_needs_no_history(tmp_path, count):
    result = run(write(tmp_path / "inbox", range(count)), "--report", tmp_path / "a.html", "--csv", tmp_path / "a.csv")
    assert result.exit_code == 0, result.output
    assert result.stdout.splitlines()[0] in (tmp_path / "a.html").read_text("utf-8")
    assert len(pl.read_csv(tmp_path / "a.csv")) == 2 * count


def test_ims_fails_in_its_first_bearing(real_data):
    orders = bdx_prep.fault_orders(balls=16, ball_diameter=0.331, pitch_diameter=2.815, contact_angle=15.17)
    first, *others = bdx_prep.trend(real_data / "ims2", rate=20_000, rpm=2000, orders=orders).channels
    assert "2004-02-16" < first.alarm_time < "2004-02-16T07"
    assert (first.state, len(first.alarms), first.fault, first.latest) == ("alarm", 1, "outer", "stopped")
    assert [(other.fault, other.source) for other in others] == [(None, first.channel)] * 3
    assert all(alarm.alarm_time > first.alarm_time for other in others for alarm in other.alarms)


def test_femto_alarms_in_the_middle_of_its_life(real_data):
    found = bdx_prep.trend(real_data / "femto")
    shares = [int(Path(channel.alarm_file).stem[4:]) / 2803 for channel in found.channels]
    assert 0.35 < min(shares) < 0.75
    assert [(channel.state, len(channel.alarms)) for channel in found.channels] == [("alarm", 1)] * 2
    assert len(found.series.set_aside) == 5
