import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyneuro.faults import derive_signs
from tests.faults.samples import BUSY, COUNTERS, two_polls


def signs(interval=None, **objects):
    [(_, row)] = derive_signs(two_polls(**objects), interval).iterrows()
    return row


def test_each_rate_has_its_own_denominator():
    found = signs(
        ifInOctets=(5, 75_000_005),
        ifOutOctets=(0, 150_000_000),
        ifInUcastPkts=(0, 800),
        ifInNUcastPkts=(0, 100),
        ifInErrors=(0, 50),
        ifInDiscards=(0, 30),
        ifInUnknownProtos=(0, 20),
        ifOutUcastPkts=(0, 150),
        ifOutMulticastPkts=(0, 30),
        ifOutBroadcastPkts=(0, 20),
        ifOutNUcastPkts=(0, 50),
        ifOutErrors=(0, 2),
        ifOutDiscards=(0, 10),
    )
    rates = ["in_errors", "in_discards", "unknown_protocols", "out_errors", "out_discards"]
    assert found[rates].tolist() == [0.05, 0.03, 0.02, 0.01, 0.05]
    assert found[["seconds", "in_bps", "utilisation", "problem", "note"]].tolist() == [
        60,
        1e7,
        0.2,
        "",
        "",
    ]


def test_half_duplex_adds_both_directions():
    octets = {"ifInOctets": (0, 75_000_000), "ifOutOctets": (0, 150_000_000)}
    assert signs(dot3StatsDuplexStatus=2, **octets)["utilisation"] == 0.3
    assert signs(dot3StatsDuplexStatus=3, **octets)["utilisation"] == 0.2


@given(start=st.integers(0, 2**32 - 1), octets=st.integers(0, 750_000_000))
def test_a_32_bit_wrap_is_exact(start, octets):
    for first in (start, 2**32 - 1 - start % 1000):
        found = signs(
            ifInOctets=(first, (first + octets) % 2**32),
            ifInUcastPkts=(first, (first + 7000) % 2**32),
            ifInErrors=(first, (first + 1000) % 2**32),
        )
        assert (found["in_octets"], found["in_bps"]) == (octets, 8 * octets / 60)
        assert found["in_errors"] == 0.125


@given(start=st.integers(2**53, 2**64 - 2**33), octets=st.integers(0, 10**6))
def test_64_bit_counters_past_2_to_the_53_are_exact(start, octets):
    found = signs(
        ifHCInOctets=(start, start + octets),
        ifInOctets=(0, 1),  # the wider counter is preferred
        ifHCInUcastPkts=(start, start + 3),
        ifInErrors=(0, 1),
    )
    assert (found["in_octets"], found["in_errors"]) == (octets, 0.25)


def test_64_bit_counts_under_32_bit_names_are_not_wrapped():
    found = signs(ifSpeed=10**10, ifInOctets=(5, 2**33), ifOutOctets=(2**40, 2**40))
    assert found["in_octets"] == 2**33 - 5


@pytest.mark.parametrize(
    ("objects", "problem"),
    [
        ({"sysUpTime": (50_000, 3000)}, "the agent restarted"),
        ({"sysUpTime": (100, 300_000), "time": (0.0, 86_400.0), "ifSpeed": 10**5}, "disagrees"),
        ({"sysUpTime": (5, 5)}, "no time passed"),
        ({"ifCounterDiscontinuityTime": (0, 52_000)}, "ifCounterDiscontinuityTime"),
        ({"ifName": ("eth0", "eth1")}, "another name"),
        ({"ifDescr": ("eth0", "eth1")}, "another name"),
        ({"ifHCOutOctets": (2**60, 2**60 - 1)}, "were reset"),
        ({"ifInOctets": (2 * 10**9, 4)}, "were reset"),
        ({"ifInErrors": (12, 0)}, "were reset"),
        ({"ifInUcastPkts": (10**6, 0), "ifSpeed": 0}, "were reset"),
        ({"ifSpeed": 10**9}, "wrapped unseen"),
        ({"ifSpeed": 2**32 - 1}, "wrapped unseen"),
        (
            {
                "ifSpeed": 2**32 - 1,
                "ifHighSpeed": 400_000,
                "ifHCInOctets": (0, 10**12),
                "ifHCOutOctets": 0,
            },
            "wrapped unseen",
        ),
        ({"without": ["ifAdminStatus"], "ifOperStatus": 2}, "no ifAdminStatus"),
        ({"without": [f"if{name}" for name in COUNTERS]}, "too few of its counters"),
    ],
)
def test_an_interval_that_cannot_be_trusted_gives_no_rates(objects, problem):
    found = signs(**BUSY | objects)
    assert problem in found["problem"]
    assert found["in_errors":"out_bps"].isna().all()


def test_rates_resume_exactly_after_a_restart():
    later = two_polls(sysUpTime=(1000, 7000), ifInOctets=(40, 750_040))
    found = derive_signs(pd.concat([two_polls(**BUSY), later]))
    assert (found["problem"] != "").tolist() == [False, True, False]
    assert found["in_bps"].iloc[2] == 100_000


def test_the_wrap_time_of_a_gigabit_link_is_34_seconds():
    assert signs(ifSpeed=10**9, sysUpTime=(0, 3435))["problem"] == ""
    assert "wrapped" in signs(ifSpeed=10**9, sysUpTime=(0, 3436))["problem"]


def test_the_collectors_clock_tells_a_wrap_of_uptime_from_a_restart():
    uptime = (2**32 - 1000, 5000)
    assert "restarted" in signs(sysUpTime=uptime)["problem"]
    assert signs(sysUpTime=uptime, interval=61)[["problem", "seconds"]].tolist() == ["", 60]


def test_a_saturated_speed_gives_way_to_the_high_speed():
    wide = {"ifHCInOctets": (0, 375 * 10**9), "ifHCOutOctets": 0, "ifHCInUcastPkts": 0}
    assert signs(ifSpeed=2**32 - 1, ifHighSpeed=100_000, **wide)["utilisation"] == 0.5
    assert signs(ifSpeed=10**11 % 2**32, ifHighSpeed=100_000, **wide)["utilisation"] == 0.5
    assert signs(ifSpeed=1_544_000, ifHighSpeed=2, ifInOctets=(0, 5_790_000))["utilisation"] == 0.5


@pytest.mark.parametrize(
    ("objects", "sign", "note"),
    [
        ({"ifSpeed": 0}, "utilisation", "speed is not known"),
        ({"ifSpeed": 2**32 - 1, "sysUpTime": (0, 500)}, "utilisation", "speed is not known"),
        ({"ifSpeed": (10**8, 10**7)}, "utilisation", "speed changed"),
        ({"ifSpeed": 10**6}, "utilisation", "more than its stated speed"),
        ({"ifOutOctets": (5, None)}, "utilisation", "octets are not counted"),
        ({"without": ["ifInUnknownProtos"]}, "unknown_protocols", "no rate of unknown protocols"),
        ({"ifOperStatus": 4}, "down", "no status"),
    ],
)
def test_a_sign_that_cannot_be_derived_is_missing_and_noted(objects, sign, note):
    found = signs(**BUSY | objects)
    assert np.isnan(found[sign])
    assert note in found["note"]
    assert (found["problem"], found["in_errors"]) == ("", 0)


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ({}, [False, 0, 0]),
        ({"ifOperStatus": 7}, [False, 1, 0]),
        ({"ifOperStatus": (2, 1)}, [False, 0, 1]),
        ({"ifLastChange": (7, 51_000)}, [False, 0, 1]),
        ({"ifAdminStatus": 2, "ifOperStatus": 2}, [True, 0, 0]),
        ({"ifAdminStatus": (2, 1), "ifOperStatus": (2, 1)}, [False, 0, 0]),
    ],
)
def test_status(objects, expected):
    assert signs(**objects)[["disabled", "down", "status_changed"]].tolist() == expected


def test_polls_are_paired_by_device_and_interface_in_time_order():
    polls = pd.DataFrame(
        [
            ("b", "e0", "2026-01-01 00:01", 900),
            ("a", "e0", "2026-01-01 00:03", 400),
            ("a", "e1", "2026-01-01 00:03", 7),
            ("a", "e0", "2026-01-01 00:00", 100),
            ("b", "e0", "2026-01-01 00:00", 300),
            ("a", "e0", "2026-01-01 00:01", 250),
        ],
        columns=["Host", "ifName", "Timestamp", "ifInOctets"],
    )
    found = derive_signs(polls.assign(ifOutOctets=0, ifSpeed=10**7))
    assert found["poll"].tolist() == [0, 5, 1, 2]
    assert found["in_bps"].tolist()[:3] == [80, 20, 10]
    assert found["problem"].tolist() == ["", "", "", "it was polled only once"]


def test_polls_that_give_no_interval_are_refused():
    with pytest.raises(ValueError, match="neither sysUpTime nor a time"):
        signs(without=["sysUpTime"])
    assert signs(30, without=["sysUpTime"], ifInOctets=(0, 30))["in_bps"] == 8
    with pytest.raises(ValueError, match="positive number of seconds"):
        signs(0)
    with pytest.raises(ValueError, match="take no interval"):
        signs(60, time=(0.0, 60.0))
    with pytest.raises(ValueError, match="only once, on 2 differently named devices"):
        signs(device=("a", "b"))
