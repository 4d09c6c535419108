"""The test patterns of the standard's Annex A, from two implementations: path, command, path, reply."""

ANNEX_A = [
    tuple(map(bytes.fromhex, pattern))
    for pattern in (
        (
            "",
            "FE016C00 67 0000 00A0000000 000010 9F 0123456789ABCDEF1011121314151617 56",
            "",
            "67012C00FE0000ED",
        ),
        (
            "",
            "FE014C00 67 0001 00A0000000 000010 C9",
            "",
            "67010C00FE0001 00 000010 6D 0123456789ABCDEF1011121314151617 56",
        ),
        (
            "11223344556677",
            "FE016E00 0099AABBCCDDEE00 67 0002 00A0000010 000010 7F A0A1A2A3A4A5A6A7A8A9AAABACADAEAF B4",
            "99AABBCCDDEE00",
            "67012E00FE00021D",
        ),
        (
            "11223344",
            "FE014D00 99AABBCC 67 0003 00A0000010 000010 F7",
            "99AABBCC",
            "67010D00FE0003 00 000010 52 A0A1A2A3A4A5A6A7A8A9AAABACADAEAF B4",
        ),
    )
]
#: From librmap's tests; it is not known to be in the annex.
RMW = tuple(
    map(
        bytes.fromhex,
        (
            "",
            "FE015C00 67 0004 00A0000010 000006 9D C01802F03C03 E3",
            "",
            "67011C00FE0004 00 000003 4F A0A1A2 D7",
        ),
    )
)
