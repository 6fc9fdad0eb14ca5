import csv
import shutil

import pytest

from scripts import build_carbon_tables
from scripts.sources import read_rows
from tests.support import needs
from tests.support.grid_server import account
from wattprint_carbon import tables
from wattprint_carbon.intensity import mix
from wattprint_carbon.intensity.annual import published
from wattprint_carbon.places.lookup import every_place, resolve


def source_rows(name):
    return read_rows(needs.shared(f"carbon/{name}"))


def committed():
    files = build_carbon_tables.PACKAGE_DATA.glob("*.csv")
    return {path.name: path.read_text(encoding="utf-8") for path in files}


def test_the_committed_tables_are_what_the_sources_give():
    assert build_carbon_tables.build(needs.shared("carbon").parent) == committed()


def test_a_changed_source_changes_the_tables(tmp_path):
    shutil.copytree(needs.shared("carbon"), tmp_path / "carbon", copy_function=shutil.copyfile)
    factors = tmp_path / "carbon/factors/mix-factors.csv"
    factors.write_text(factors.read_text().replace("coal,820", "coal,821"))
    assert build_carbon_tables.build(tmp_path) != committed()


@pytest.mark.parametrize(
    "name",
    [
        "countries/mix-by-year.csv",
        "subnational/us-states.csv",
        "subnational/us-egrid-subregions.csv",
        "subnational/in-states.csv",
        "subnational/ca-provinces.csv",
    ],
)
def test_every_source_figure_is_found_by_its_code_and_year(name):
    for row in source_rows(name):
        figure = row.get("intensity_gco2e_per_kwh") or row["derived_gco2e_per_kwh"]
        assert published(resolve(row.get("iso2") or row["code"]))[int(row["year"])] == float(figure)


def test_every_cloud_region_is_in_its_country_and_has_its_pue():
    for row in source_rows("cloud-regions/regions.csv"):
        place = resolve(row["region"])
        assert place.code == f"{row['provider']}:{row['region']}"
        assert (place.country, place.pue) == (row["country"], float(row["pue"]))


def test_the_frozen_german_mix_of_2022_gives_385_4():
    row = next(r for r in source_rows("countries/mix-2022-frozen.csv") if r["iso2"] == "DE")
    shares = ",".join(f"{source}={row[f'{source}_pct'] or 0}" for source in mix.factors())
    assert account(mix=shares).co2e_g == pytest.approx(385.4, abs=0.05)


def test_every_place_has_a_credible_figure_with_its_year_scope_and_credit():
    places = every_place()
    assert len(places) == 496
    for place in places:
        found = account(region=place.code).intensity
        assert found.region == place.code
        assert 5 < found.g_per_kwh < 1400
        assert found.year >= 2009
        assert found.credit
        assert found.scope == ("direct" if place.country == "US" != place.code else "life-cycle")


def test_the_notice_names_every_table():
    notice = (build_carbon_tables.PACKAGE_DATA / "NOTICE.md").read_text(encoding="utf-8")
    assert [name for name in committed() if f"`{name}`" not in notice] == []


@pytest.mark.parametrize("path", sorted(build_carbon_tables.PACKAGE_DATA.glob("*.csv")))
def test_splitting_at_commas_reads_a_table_as_csv_does(path):
    lines = path.read_text(encoding="utf-8").splitlines()[2:]
    assert tables.rows(path.stem) == list(csv.reader(lines))
