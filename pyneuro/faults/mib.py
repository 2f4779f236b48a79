"""The objects that are read, by name and number, and their values as Net-SNMP prints them."""

import re

_MIB2 = "1.3.6.1.2.1"
_IF_ENTRY, _IFX_ENTRY, _DOT3_ENTRY = f"{_MIB2}.2.2.1", f"{_MIB2}.31.1.1.1", f"{_MIB2}.10.7.2.1"


def _columns(entry: str, first: int, names: str) -> dict[str, str]:
    return {name: f"{entry}.{column}" for column, name in enumerate(names.split(), first)}


OF_DEVICE = {"sysUpTime": f"{_MIB2}.1.3", "sysName": f"{_MIB2}.1.5"}
OF_INTERFACE = {
    **_columns(_IF_ENTRY, 1, "ifIndex ifDescr"),
    **_columns(_IF_ENTRY, 5, "ifSpeed"),
    **_columns(_IF_ENTRY, 7, "ifAdminStatus ifOperStatus ifLastChange"),
    **_columns(_IF_ENTRY, 10, "ifInOctets ifInUcastPkts ifInNUcastPkts ifInDiscards ifInErrors"),
    **_columns(_IF_ENTRY, 15, "ifInUnknownProtos"),
    **_columns(_IF_ENTRY, 16, "ifOutOctets ifOutUcastPkts ifOutNUcastPkts ifOutDiscards"),
    **_columns(_IF_ENTRY, 20, "ifOutErrors"),
    **_columns(_IFX_ENTRY, 1, "ifName ifInMulticastPkts ifInBroadcastPkts"),
    **_columns(_IFX_ENTRY, 4, "ifOutMulticastPkts ifOutBroadcastPkts"),
    **_columns(_IFX_ENTRY, 6, "ifHCInOctets ifHCInUcastPkts ifHCInMulticastPkts"),
    **_columns(_IFX_ENTRY, 9, "ifHCInBroadcastPkts ifHCOutOctets ifHCOutUcastPkts"),
    **_columns(_IFX_ENTRY, 12, "ifHCOutMulticastPkts ifHCOutBroadcastPkts"),
    **_columns(_IFX_ENTRY, 15, "ifHighSpeed"),
    **_columns(_IFX_ENTRY, 19, "ifCounterDiscontinuityTime"),
    **_columns(_DOT3_ENTRY, 19, "dot3StatsDuplexStatus"),
}
OBJECTS = OF_DEVICE | OF_INTERFACE
TEXTS = ("sysName", "ifDescr", "ifName")
TICKS = ("sysUpTime", "ifLastChange", "ifCounterDiscontinuityTime")  # hundredths of a second

# Where a name can start, if the MIB that defines the rest was not loaded.
_BRANCHES = {
    "iso": "1",
    "org": "1.3",
    "internet": "1.3.6.1",
    "mgmt": "1.3.6.1.2",
    "mib-2": _MIB2,
    "system": f"{_MIB2}.1",
    "interfaces": f"{_MIB2}.2",
    "transmission": f"{_MIB2}.10",
    "sysUpTimeInstance": f"{_MIB2}.1.3.0",
}
_NUMBERS = {name.lower(): number for name, number in (_BRANCHES | OBJECTS).items()}
_NAMES = {number: name for name, number in OBJECTS.items()}
_LAST_LABEL = re.compile(r"(?:.*[.:])?([a-z][\w-]*)((?:\.\d+)*)")

UP, UNKNOWN, HALF_DUPLEX = 1, 4, 2
_STATUS = ["up", "down", "testing", "unknown", "dormant", "notpresent", "lowerlayerdown"]
STATES = {
    "ifAdminStatus": _STATUS[:3],
    "ifOperStatus": _STATUS,
    "dot3StatsDuplexStatus": ["unknown", "halfduplex", "fullduplex"],
}
_IN_BRACKETS = re.compile(r"[a-z]*\s*\(([0-9]{1,20})\).*")
_DURATION = re.compile(r"(?:(\d{1,9})(?::| days?, *))?(\d\d?):(\d\d):(\d\d)(?:[.,](\d\d))?")


def resolve_object(written: str) -> str | None:
    """The object that a name or number, without an instance, stands for. None if it is not read."""
    return _NAMES.get(_as_numbers(written))


def resolve_instance(written: str) -> tuple[str | None, str]:
    """The object and the instance in, say, IF-MIB::ifInOctets.3 or .1.3.6.1.2.1.2.2.1.10.3."""
    column, _, instance = _as_numbers(written.replace("[", ".").rstrip("]")).rpartition(".")
    return _NAMES.get(column), instance


def _as_numbers(written: str) -> str:
    if written[:3] not in (".1.", "1.3") and (found := _LAST_LABEL.fullmatch(written.lower())):
        return _NUMBERS.get(found[1], "") + found[2]
    return written.lstrip(".")


def parse_number(name: str, text: str) -> int | None:
    """An object's value from 17, up, up(1), (123) 0:00:01.23 or 0:0:00:01.23. Else None."""
    if not (text.isascii() and text.isdigit() and len(text) <= 20):
        text = text.lower()
        if (word := text.replace(" ", "")) in STATES.get(name, ()):
            return STATES[name].index(word) + 1
        if name in TICKS and (found := _DURATION.fullmatch(text)):
            days, hours, minutes, seconds, hundredths = (int(part or 0) for part in found.groups())
            return (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 100 + hundredths
        if not ((name in TICKS or name in STATES) and (found := _IN_BRACKETS.fullmatch(text))):
            return None
        text = found[1]
    return value if (value := int(text)) < 2**64 else None
