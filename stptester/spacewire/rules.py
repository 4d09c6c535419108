"""The link's rules. The clauses are those of Rev.1; clauses_2008.toml has the earlier issue's."""

from stptester.protocol import Rule

_STANDARD = {
    "idle-low": ("Keep data and strobe low after a reset or an error.", "5.4.4b, 5.4.4d"),
    "stop-order": (
        "Never change both pins at once, and lower them at most 500 ns apart (555 ns in the 2008 issue).",
        "5.4.4c, 5.4.4e",
    ),
    "first-null": ("Start with a NULL whose first edge is on strobe.", "5.4.5a, 5.5.7.5b6"),
    "start-rate": ("Send at 9 to 11 Mbit/s from each start until Run.", "5.4.10.1"),
    "encoding": ("Send correct parity and legal ESC pairs, at 2 Mbit/s or more.", "5.4.3, 5.5.6e"),
    "reset-wait": ("Stay silent through ErrorReset and ErrorWait, and then start.", "5.5.7.2, 5.5.7.3"),
    "error-reset": ("Keep its receiver off for 6.4 us after an error.", "5.5.7.1c, 5.5.7.2"),
    "started-timeout": ("Leave Started after 12.8 us with no NULL.", "5.5.7.5b7"),
    "started-nulls": ("Send only NULLs until it has received one.", "5.5.7.5a2"),
    "connecting-timeout": ("Leave Connecting after 12.8 us with no FCT.", "5.5.7.6a1, 5.5.7.6b7"),
    "connects": ("Reach Run on a NULL and an FCT, and stay there.", "5.5.7.6b5, 5.5.7.7b"),
    "null-detect": (
        "Accept a first NULL only if its whole bit pattern, with all three parity bits, is correct.",
        "5.4.6c",
    ),
    "before-null": ("Ignore whatever comes before the first NULL.", "5.4.2d, 5.4.7a, 5.4.9b"),
    "early-char": ("Reset on an FCT, an N-Char or a time-code before Connecting.", "5.5.7.3b5, 5.5.7.4b5"),
    "connecting-char": ("Reset on an N-Char or a time-code in Connecting.", "5.5.7.6b6"),
    "early-error": (
        "Reset on a parity, escape or disconnect error before Run.",
        "5.5.7.3b, 5.5.7.4b, 5.5.7.6b",
    ),
    "disconnect": (
        "Drop the link after more than 1 us of silence, but not after less than 727 ns.",
        "5.4.8c",
    ),
    "disconnect-armed": ("Detect a disconnect from the first received edge onwards.", "5.4.8b"),
    "parity": ("Drop the link on a parity error.", "5.4.7, 5.5.7.7b3"),
    "escape": ("Drop the link on ESC before ESC, EOP or EEP.", "5.4.9a, 5.5.7.7b4"),
    "credit-fct": ("Take credit up to 56, and drop the link on an FCT beyond that.", "5.5.4h, 5.5.4j"),
    "credit-nchar": ("Drop the link on an N-Char for which it gave no credit.", "5.5.5a1"),
    "fct-limit": ("Never have credit outstanding for more than 56 N-Chars.", "5.5.4i, 5.5.4n"),
    "fct-return": (
        "Count EOP and EEP against the credit that it grants, but not time-codes.",
        "5.5.4c, 5.5.4l",
    ),
    "credit-obeyed": (
        "Send eight N-Chars for each FCT and no more, and forget credit on a reset.",
        "5.5.4d, 5.5.4f, 5.5.4g",
    ),
    "credit-honest": ("Keep every N-Char for which it gave credit.", "5.5.4p"),
    "transfer": ("Pass N-Chars on unchanged and in order, both ways.", "5.4.2a, 5.4.2b"),
    "parity-first": ("Act on no character before its parity is checked.", "5.4.2c"),
    "no-early-data": ("Give its host nothing that came before Run.", "5.5.7.3a3, 5.5.7.6a3"),
    "eep": (
        "End an unfinished packet with EEP after an error, and keep the complete packets.",
        "5.5.8.4a2, 5.5.8.4a4",
    ),
    "spill": ("Discard the rest of the packet that it was sending after an error.", "5.5.8.4a1"),
    "restart": ("Connect again after each error.", "5.5.7.1b"),
    "both-edges": ("Not lock up when data and strobe change at once.", "5.4.4f"),
    "rates": ("Receive at any rate from 2 Mbit/s to its stated maximum.", "5.4.10.2a, 5.4.10.4a"),
    "time-code-in": (
        "Accept a time-code inside a packet, and give a tick when its value is one more than the last.",
        "5.6.2.2, 5.6.4.8",
    ),
    "time-code-out": (
        "Send a time-code ahead of all else, with no credit, and only in Run.",
        "5.5.6b, 5.5.7.6a2",
    ),
    "start-modes": (
        "Start only as LinkStart and AutoStart say, and stop when disabled.",
        "5.5.7.4b, 5.5.7.7b1",
    ),
}

RULES = {name: Rule(name, shall, "standard", clause=clause) for name, (shall, clause) in _STANDARD.items()}
RULES["recover"] = Rule("recover", "Work after each scenario, and never stop its simulator.", "assumed")
