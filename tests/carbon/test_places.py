import pytest

from wattprint_carbon import tables
from wattprint_carbon.places import aliases
from wattprint_carbon.places.lookup import resolve
from wattprint_core.errors import InputError

SPELLINGS = {
    "DE": ["de", "DEU", "GERMANY", "Deutschland"],
    "NA": ["NA", "namibia"],
    "CA": ["CA"],
    "GB": ["uk", "U.K.", "the United Kingdom"],
    "US": ["USA", "U.S.", "U.S.A.", "united_states"],
    "CI": ["Côte d\u2019Ivoire", "ivory coast"],
    "TR": ["TÜRKİYE"],
    "KN": ["St. Kitts & Nevis"],
    "NE": ["Niger"],
    "PR": ["Puerto Rico"],
    "US-CA": ["us-ca", "US_CA", "california", "US\u2013CA"],
    "CA-QC": ["Québec"],
    "IN-TS": ["IN-TG", "telangana"],
    "CAMX": ["camx", "WECC California"],
    "aws:us-east-1": ["us-east-1", "AWS/US-EAST-1", "aws us-east-1", "us-east-1a", "us_east_1"],
    "gcp:us-east1": ["us-east1", "us-east1-b"],
    "aws:me-central-1": ["me-central-1"],
    "gcp:me-central1": ["me-central1"],
    "azure:westeurope": ["westeurope", "Azure West Europe"],
}


@pytest.mark.parametrize("code", SPELLINGS)
def test_spellings(code):
    assert {resolve(text).code for text in SPELLINGS[code]} == {code}


def test_every_name_and_alias_gives_its_own_place_or_is_called_ambiguous():
    ambiguous = set()
    for code, iso3, name, *_ in tables.rows("places"):
        for text in filter(None, (iso3, name.upper(), *aliases.ALIASES.get(code, ()))):
            try:
                assert resolve(text).code == code.replace("US-PR", "PR")
            except InputError:
                ambiguous.add(text)
    assert ambiguous == {"CONGO", "GEORGIA", "PUNJAB"}


@pytest.mark.parametrize(
    ("text", "suggested"),
    [
        ("Georgia", ["ambiguous", "GE (Georgia)", "US-GA (Georgia, US)"]),
        ("Korea", ["KR", "KP"]),
        ("Germny", ["DE (Germany)"]),
        ("Austrlia", ["AU (Australia)"]),
        ("TX", ["US-TX"]),
        ("N.C.", ["US-NC"]),
        ("Pa.", ["US-PA"]),
        ("Ind.", ["No region"]),
        ("EU", ["named 'EU'.\nGive a country"]),
        ("AU-NSW", ["AU (Australia)"]),
        ("AU-T", ["AU (Australia)"]),
        ("Scotland", ["GB"]),
        ("Frankfurt", ["aws:eu-central-1", "gcp:europe-west3"]),
        ("East Asia", ["azure:eastasia"]),
        ("gcp:us-east-1", ["gcp:us-east1"]),
        ("eu-west-9", ["aws:eu-west-"]),
        ("???", ["estimate grid --list"]),
    ],
)
def test_a_doubtful_name_is_an_error_with_suggestions(text, suggested):
    with pytest.raises(InputError) as error:
        resolve(text)
    assert error.value.fields == ("region",)
    assert [part for part in suggested if part not in str(error.value)] == []
