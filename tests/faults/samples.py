import pandas as pd

COUNTERS = ["InOctets", "InUcastPkts", "InErrors", "InDiscards", "InUnknownProtos"]
COUNTERS += ["OutOctets", "OutUcastPkts", "OutErrors", "OutDiscards"]
QUIET = {"ifIndex": 1, "sysUpTime": 50_000, "ifSpeed": 10**8, "ifAdminStatus": 1, "ifOperStatus": 1}
QUIET |= {f"if{name}": 0 for name in COUNTERS}


def two_polls(without=(), **objects):
    """A minute of one 100 Mbit/s interface. An object is a value, or a pair: before and after."""
    objects = QUIET | {"sysUpTime": (50_000, 56_000)} | objects
    return pd.DataFrame(
        {
            name: pd.array(
                list(v) if isinstance(v, tuple) else [v, v],
                None if name in NOT_COUNTS else "UInt64",
            )
            for name, v in objects.items()
            if name not in without
        }
    )


NOT_COUNTS = ("time", "ifName", "ifDescr", "device")
BUSY = {
    f"if{way}{name}": (0, n)
    for way in ("In", "Out")
    for name, n in (("Octets", 10**8), ("UcastPkts", 10**5))
}


def ward():
    """An interface with each fault, a disabled one, and one whose counters were reset."""
    cases = {
        "healthy": {},
        "interface fault": {"ifInErrors": (0, 5000)},
        "unstable network": {"ifLastChange": (0, 53_000)},
        "congestion": {"ifOutOctets": (0, 735_000_000), "ifOutDiscards": (0, 2000)},
        "protocol mismatch": {"ifInUnknownProtos": (0, 25_000)},
        "disabled": {"ifAdminStatus": 2, "ifOperStatus": 2},
        "not diagnosed": {"ifInUcastPkts": (900, 3)},
    }
    tables = [
        two_polls(ifIndex=i, ifName=f"eth{i}", **{"ifLastChange": 0} | BUSY | objects)
        for i, objects in enumerate(cases.values(), 1)
    ]
    return pd.concat(tables).sort_index(kind="stable"), list(cases)


def as_walk(poll):
    lines = [
        f"DISMAN-EVENT-MIB::sysUpTimeInstance = Timeticks: ({poll['sysUpTime'].iloc[0]}) 0:08:20.00"
    ]
    for name in poll.columns.drop("sysUpTime"):
        kind = "STRING" if name == "ifName" else "Counter32"
        lines += [
            f"IF-MIB::{name}.{i} = {kind}: {v}"
            for i, v in zip(poll["ifIndex"], poll[name], strict=True)
        ]
    return "\n".join(lines) + "\n"
