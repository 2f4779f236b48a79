import gzip
import os
import shutil
import socket
import subprocess
import time

import pandas as pd
import pytest

from pyneuro.faults import derive_signs, diagnose, read_polls, read_walk
from tests.faults.samples import as_walk, two_polls, ward


@pytest.fixture
def path(tmp_path):
    return tmp_path / "polls.txt"


@pytest.mark.parametrize(
    ("uptime", "status", "octets"),
    [
        (
            ".1.3.6.1.2.1.1.3.0 = Timeticks: (9000150) 1 day, 1:00:01.50",
            ".1.3.6.1.2.1.2.2.1.8.7 = INTEGER: down(2)",
            ".1.3.6.1.2.1.31.1.1.1.6.7 = Counter64: ",
        ),
        (
            "iso.3.6.1.2.1.1.3.0 = 9000150",
            "iso.3.6.1.2.1.2.2.1.8.7 = INTEGER: 2",
            "iso.3.6.1.2.1.31.1.1.1.6.7 = ",
        ),
        ("sysUpTimeInstance 1:1:00:01.50", "ifOperStatus.7 down", "ifHCInOctets.7 "),
        (
            "SNMPv2-MIB::sysUpTime.0 = Timeticks: 1 day, 1:00:01.50",
            "RFC1213-MIB::ifOperStatus[7] = INTEGER: down(2)",
            "SNMPv2-SMI::mib-2.31.1.1.1.6.7 = Counter64: ",
        ),
        (
            "system.sysUpTime.0 = 1:1:00:01.50",
            ".iso.org.dod.internet.mgmt.mib-2.interfaces.ifTable.ifEntry.ifOperStatus.7 = down",
            "IF-MIB::ifHCInOctets.7 = Wrong Type (should be Counter64): Counter32: ",
        ),
    ],
)
def test_every_way_to_print_an_object_is_read(path, uptime, status, octets):
    path.write_text(f"{uptime}\r\n{status}\r\n{octets}{2**64 - 1}\r\n")
    assert read_walk(path).to_dict("records") == [
        {"sysUpTime": 9000150, "ifIndex": 7, "ifOperStatus": 2, "ifHCInOctets": 2**64 - 1}
    ]


def test_what_else_a_walk_holds_is_passed_over(path):
    lines = [
        b"$ snmpwalk -v2c switch",
        b'.1.3.6.1.2.1.1.1.0 = STRING: "A banner\nof two = lines"',
        b'.1.3.6.1.2.1.2.2.1.2.1 = STRING: "Anschlu\xdf \\"A\\""',
        b".1.3.6.1.2.1.2.2.1.2.2 = Hex-STRING: 65 74 68 30 00 ",
        b".1.3.6.1.2.1.2.2.1.10.1 = Counter32: 5",
        b".1.3.6.1.2.1.2.2.1.10.2 = No Such Instance currently exists at this OID",
        b".1.3.6.1.4.1.9.2.2.1.10.1 = Counter32: 6",
        b"End of MIB",
    ]
    path.write_bytes(b"\n".join(lines))
    found = read_walk(path)
    assert found["ifDescr"].tolist() == ['Anschlu\ufffd "A"', "eth0"]
    assert found["ifInOctets"].tolist() == [5, pd.NA]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ifSpeed.1 = 5\nifInOctets.1 = Counter32: 1O", "line 2: ifInOctets is 'Counter32: 1O'"),
        (f"ifHCInOctets.1 = {2**64}", "line 1: ifHCInOctets is"),
        ("sysUpTime.0 = 5", "has no interface objects"),
        ("Timeout: No Response from switch\n", "neither snmpwalk's output nor a table|no rows"),
        ("a,b\n1,2\n", "neither snmpwalk's output nor a table"),
        ("ifIndex,ifInOctets\n1,5\n1,-7\n", "line 3: column 'ifInOctets' holds -7"),
        ("ifIndex,ifInOctets\n1,5\n1,oops\n", "line 3: column 'ifInOctets' holds 'oops'"),
        ("ifIndex,ifOperStatus\n1,up\n1,odd\n", "line 3: column 'ifOperStatus' holds 'odd'"),
        ("ifIndex,ifHCInOctets\n1,5\n1,1.8e19\n", "lost its last digits"),
        ("ifIndex,ifSpeed,if_speed\n1,5,5\n", "two columns for ifSpeed"),
        ("time,ifIndex,ifSpeed\n1,1,5\n,1,5\n", "line 3: column 'time' is blank"),
        ("time,ifIndex,ifSpeed\n46023.5,1,5\n46023.75,1,5\n", "46023.75, which is not in seconds"),
        ("time,ifIndex,ifSpeed\n202601311200,1,5\n", "not in seconds"),
        ("time,ifIndex,ifSpeed\n01/02/2026 10:00,1,5\n", "day or the month first"),
    ],
)
def test_what_cannot_be_read_is_named(path, text, message):
    path.write_text(text)
    with pytest.raises(ValueError, match=message):
        read_polls(path)


def test_walks_and_tables_give_the_same_signs(tmp_path):
    polls, _ = ward()
    expected, walks = derive_signs(polls), [as_walk(polls.loc[i]) for i in (0, 1)]
    (tmp_path / "0").write_text(walks[0], "utf-8-sig")
    (tmp_path / "1.gz").write_bytes(gzip.compress(walks[1].encode()))
    (tmp_path / "both").write_text("".join(walks))
    polls.to_csv(tmp_path / "polls.csv", index=False)
    spelt = polls.rename(
        columns=lambda name: (
            f"IF-MIB::{name}".upper() if "In" in name else name.replace("if", "if_")
        )
    )
    spelt["if_OperStatus"] = spelt["if_OperStatus"].map({1: "Up", 2: "down(2)"})
    spelt.to_csv(tmp_path / "spelt.csv", sep=";", index=False)
    for names in (["0", "1.gz"], ["both"], ["polls.csv"], ["spelt.csv"]):
        found = derive_signs(read_polls(*(tmp_path / name for name in names)))
        pd.testing.assert_frame_equal(found, expected)


def test_a_table_keeps_64_bit_counters_beside_blanks(path):
    rows = f"0,1,{2**64 - 9},0\n0,2,,0\n8,1,{2**64 - 2},0\n8,2,5,0\n"
    path.write_text("time,ifIndex,ifHCInOctets,ifHCOutOctets\n" + rows)
    found = derive_signs(read_polls(path).assign(ifSpeed=100))
    assert found["in_octets"].tolist() == [7, pd.NA]


@pytest.mark.parametrize(
    "times",
    [
        {"time": [1_767_225_600_000, 1_767_225_660_000]},
        {"Timestamp": ["2026-03-29T01:59:30+01:00", "2026-03-29T03:00:30+02:00"]},
        {"date": ["31.12.2025", "01.01.2026"], "time": ["23:59:30", "00:00:30"]},
    ],
)
def test_times_are_read_as_collectors_write_them(path, times):
    two_polls(without=["sysUpTime"]).assign(**times).to_csv(path, index=False)
    assert derive_signs(read_polls(path))["seconds"].tolist() == [60]


@pytest.mark.parametrize(("name", "count"), [("network-mellanox", 55), ("westermo_interfaces", 10)])
def test_walks_of_real_switches_are_read(public_data, name, count):
    path = public_data / "snmp" / f"{name}.snmpwalk"
    lines = [line.split() for line in path.read_text().splitlines()]
    octets = [int(line[-1]) for line in lines if line[0].startswith(".1.3.6.1.2.1.2.2.1.10.")]
    before = read_walk(path).drop(columns="sysUpTime", errors="ignore")
    assert len(before) == count
    assert before["ifInOctets"].tolist() == octets
    found = diagnose(pd.concat([before, before]), interval=60)
    down = (before["ifAdminStatus"] == 1) & (before["ifOperStatus"] == 2)
    assert down.any()
    assert (found["diagnosis"] == "interface fault").tolist() == down.tolist()
    assert set(found["diagnosis"][before["ifOperStatus"] == 1]) == {"healthy"}


@pytest.fixture
def agent(tmp_path):
    """Starts snmpd on 127.0.0.1, and gives a function that walks it."""
    snmpd = shutil.which("snmpd", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not (snmpd and shutil.which("snmpwalk")):
        pytest.skip("Net-SNMP's snmpd and snmpwalk are not installed")
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    (tmp_path / "agent.conf").write_text("rocommunity test 127.0.0.1\n")
    env = os.environ | {"SNMP_PERSISTENT_DIR": str(tmp_path / "state"), "MIBS": ""}

    def walk(*options):
        command = ["snmpwalk", "-v2c", "-ctest", "-t0.3", "-r60", *options, address]
        return b"".join(
            subprocess.run([*command, branch], capture_output=True, check=True, env=env).stdout
            for branch in ("1.3.6.1.2.1.1", "1.3.6.1.2.1.2", "1.3.6.1.2.1.31")
        )

    options = [
        "-f",
        "-r",
        "-C",
        "-c",
        tmp_path / "agent.conf",
        "-Lf",
        tmp_path / "log",
        "-I",
        "-smux",
    ]
    with subprocess.Popen([snmpd, *options, f"udp:{address}"], env=env) as process:
        try:
            yield walk
        finally:
            process.terminate()


def test_a_real_agent_is_walked(agent, tmp_path):
    before, after = tmp_path / "before", tmp_path / "after"
    before.write_bytes(agent())
    for _ in range(60):  # it reads the counters anew every few seconds
        time.sleep(0.5)
        after.write_bytes(agent("-Oqn"))
        found = diagnose(read_polls(before, after)).set_index("interface").loc["lo"]
        if found["in_octets"] > 0:
            break
    assert found["in_octets"] == found["out_octets"] > 1000  # the walks themselves
    assert (found["problem"], found["down"], found["diagnosis"]) == ("", 0, "healthy")
    assert 0.5 <= found["seconds"] < 120
