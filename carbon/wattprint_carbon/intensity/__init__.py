"""A grid's carbon intensity in g CO2e/kWh: annual, from a mix, from a time series, or live."""
