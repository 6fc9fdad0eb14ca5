"""Names that people use for places, beyond those in the tables."""

import re

ALIASES = {
    "AE": ("UAE",),
    "BN": ("Brunei Darussalam",),
    "BO": ("Bolivia, Plurinational State of",),
    "BR": ("Brasil",),
    "CD": ("DRC", "DR Congo", "Congo-Kinshasa", "Congo, Democratic Republic of the"),
    "CG": ("Republic of the Congo", "Congo-Brazzaville"),
    "CH": ("Schweiz", "Suisse"),
    "CI": ("Ivory Coast",),
    "CN": ("People's Republic of China",),
    "CV": ("Cabo Verde",),
    "CZ": ("Czech Republic",),
    "DE": ("Deutschland",),
    "ES": ("España",),
    "FK": ("Falkland Islands (Malvinas)",),
    "GB": (
        "UK",
        "Great Britain",
        "Britain",
        "United Kingdom of Great Britain and Northern Ireland",
    ),
    "IE": ("Republic of Ireland",),
    "IR": ("Iran, Islamic Republic of",),
    "KP": ("Korea, Democratic People's Republic of",),
    "KR": ("Republic of Korea", "Korea, Republic of"),
    "LA": ("Lao People's Democratic Republic",),
    "MD": ("Moldova, Republic of",),
    "MM": ("Burma",),
    "MO": ("Macau",),
    "NL": ("Holland", "Nederland"),
    "PS": ("Palestine, State of",),
    "RU": ("Russian Federation",),
    "SY": ("Syrian Arab Republic",),
    "SZ": ("Swaziland",),
    "TL": ("Timor-Leste",),
    "TR": ("Türkiye",),
    "TW": ("Taiwan, Province of China",),
    "TZ": ("Tanzania, United Republic of",),
    "US": ("United States of America",),
    "VE": ("Venezuela, Bolivarian Republic of",),
    "VG": ("Virgin Islands, British",),
    "VI": ("US Virgin Islands", "Virgin Islands, U.S."),
    "WORLD": ("global",),
    "ERCT": ("ERCOT",),
    "US-DC": ("Washington DC",),
    # Codes that ISO replaced in 2023.
    "IN-CG": ("IN-CT",),
    "IN-OD": ("IN-OR", "Orissa"),
    "IN-TS": ("IN-TG",),
    "IN-UK": ("IN-UT",),
}

# Names as `key` gives them. The tables' own namesakes, such as Georgia, need no entry.
AMBIGUOUS = {
    "america": ("US",),
    "congo": ("CD", "CG"),
    "korea": ("KR", "KP"),
    "macedonia": ("MK", "GR"),
    "punjab": ("IN-PB", "PK"),
    "virginislands": ("VI", "VG"),
}

# Countries whose codes are also written with full stops.
ABBREVIATED = {"US", "GB", "NZ"}

# Places with no figure of their own, and the one that holds them.
PART_OF = dict.fromkeys(("england", "scotland", "wales", "northernireland"), "GB")

_FILLER = {"the", "and"}


def key(name: str) -> str:
    """Return a name without its case, accents, punctuation and filler words."""
    if not name.isascii():
        from unicodedata import combining, normalize

        name = "".join(c for c in normalize("NFKD", name) if not combining(c))
    words = re.findall(r"[^\W_]+", name.casefold())
    return "".join("saint" if word == "st" else word for word in words if word not in _FILLER)
