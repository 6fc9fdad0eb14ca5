"""FOCUS, the FinOps Foundation's layout, in which each provider words its machines as it likes."""

import re
from functools import lru_cache

from wattprint.importers.bills import aws, azure
from wattprint.importers.bills.layout import (
    BY_THE_CORE,
    LICENCES,
    MANAGED,
    MEMORY,
    OTHER_SERVICES,
    RESERVED,
    BillLayout,
    Charged,
    Compute,
    hours_per,
    json_object,
)
from wattprint.importers.table import ExportRow
from wattprint_core.files import as_utf8

_PROVIDERS = {"aws": "aws|amazon", "azure": "microsoft|azure", "gcp": "google|gcp"}


def _provider(row: ExportRow) -> str:
    return _short_name(row["provider"])


@lru_cache(maxsize=64)
def _short_name(provider: str) -> str:
    name = provider.lower()
    return next((short for short, words in _PROVIDERS.items() if re.match(words, name)), name)


def _charged(row: ExportRow) -> Charged:
    if "unused" in (row["commitment status"].lower(), row["capacity status"].lower()):
        return RESERVED
    provider, description, unit = _provider(row), row["description"], row["unit"]
    named = as_utf8(str((json_object(row["price details"]) or {}).get("InstanceType") or ""))
    if provider == "azure":
        # The description is the product, the meter and often the region, between dashes.
        product, *rest = description.split(" - ")
        meter = row["meter"] or (rest[0] if product.startswith("Virtual M") and rest else None)
        meter = meter or " ".join(rest)
        charged = azure.by_meter(product, meter, unit, row["details"], row["resource"])
        if not (named and charged is OTHER_SERVICES):
            return charged
    if provider != "aws":
        return _of_other_provider(description, row["service"], row["category"], named, unit)
    if usage_type := row["usage type"]:
        return aws.by_usage_type(usage_type, row["service code"] or row["service"], named, unit)
    return aws.by_description(description, row["service"], named, unit)


@lru_cache(maxsize=4096)
def _of_other_provider(
    description: str, service: str, category: str, instance_type: str, unit: str
) -> Charged:
    """Tell what a row charges for where, as at Google and Oracle, cores and memory are apart."""
    words = f"{description} {unit}".lower()
    if (hours := hours_per(unit)) is None:
        return OTHER_SERVICES
    if words.startswith("commitment"):
        return RESERVED
    if "licens" in words:
        return LICENCES
    if re.search(r"\b(?:ram|memory)\b", words):
        return MEMORY
    is_compute = category.lower() in ("compute", "")
    if re.search(r"\b(?:cores?|[voe]?cpus?|[gt]pus?)\b", words):
        return Compute(description, BY_THE_CORE if is_compute else MANAGED, hours_per_unit=hours)
    if instance_type:
        return Compute(instance_type, hours_per_unit=hours)
    if is_compute and not re.search(r"byte|\bgi?b|\bip\b|storage", words):
        return Compute(description or service, BY_THE_CORE, hours_per_unit=hours)
    return OTHER_SERVICES


FOCUS = BillLayout(
    "a FOCUS bill",
    required={
        "line type": ("ChargeCategory",),
        "description": ("ChargeDescription",),
        "quantity": ("ConsumedQuantity", "UsageQuantity"),
        "unit": ("ConsumedUnit", "UsageUnit"),
        "start": ("ChargePeriodStart",),
        "end": ("ChargePeriodEnd",),
        "provider": ("ProviderName", "HostProviderName", "ServiceProviderName", "Provider"),
    },
    optional={
        "class": ("ChargeClass",),
        "commitment": ("CommitmentDiscountId",),
        "commitment status": ("CommitmentDiscountStatus",),
        "capacity status": ("CapacityReservationStatus",),
        "service": ("ServiceName",),
        "category": ("ServiceCategory",),
        "price details": ("SkuPriceDetails",),
        "region": ("RegionId",),
        "other region": ("RegionName", "Region"),
        "account": ("SubAccountId",),
        "resource": ("ResourceId",),
        "tags": ("Tags",),
        "period end": ("BillingPeriodEnd",),
        # AWS and Azure add columns of their own, which say more than the description does.
        "usage type": ("x_UsageType",),
        "service code": ("x_ServiceCode",),
        "meter": ("x_SkuMeterName",),
        "details": ("x_SkuDetails",),
    },
    provider=_provider,
    usage_types=("usage",),
    charged=_charged,
    charge_fields=("description", "commitment"),
)
