from datetime import datetime

import pytest

from bdx_prep.history.times import elapsed_by_clock, read_times


@pytest.mark.parametrize(
    "name",
    [
        "2004.02.16.15.12.39",
        "pump2_20040216_151239.csv",
        "20040216151239.wav",
        "2004-02-16T15-12-39.123.csv",
        "2004-02-16T16:12:39+01:00.csv",
        "2004/02/16/151239.csv",
        "2004-02-16/ch1_2004-02-16_151239.csv",
        "16.02.2004 15-12-39.txt",
        "02-16-2004 03_12_39 PM.txt",
        "16-Feb-2004_15h12m39s.mat",
        "1076944359.csv",
        "acc_1076944359123.csv",
    ],
)
def test_a_name_gives_its_time(name):
    assert read_times([name], [None]) == [datetime(2004, 2, 16, 15, 12, 39)]


@pytest.mark.parametrize("names", [["01-03-2025", "02-03-2025"], ["03-01-2025", "03-02-2025"]])
def test_day_and_month_are_told_apart_by_the_shorter_history(names):
    assert read_times(names, [None, None]) == [datetime(2025, 3, 1), datetime(2025, 3, 2)]


def test_numbers_are_no_times():
    assert read_times(["acc_02003.csv", "2004.csv", "20049999.csv"], [None] * 3) == [None] * 3


def test_the_contents_win_where_they_say_more():
    times = read_times(["2025-03-01_a", "2025-03-01_b"], ["2025/03/01 09:00:00", "2025/03/01 08:00:00"])
    assert [time.hour for time in times] == [9, 8]


def test_a_header_that_never_changes_is_no_time():
    assert read_times(["1.csv", "2.csv", "3.csv"], ["2025/03/01 09:00:00"] * 3) == [None] * 3


def test_a_time_of_day_passes_midnight_and_survives_a_wrong_clock():
    clocks = ["23:59:40", "23:59:50", "00:00:00", "09:38:46", "00:00:20", "00:00:30"]
    assert elapsed_by_clock(clocks) == [0, 10, 20, 30, 40, 50]
