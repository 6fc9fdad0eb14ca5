"""The routes that only read: profiles, the grid, health and metrics."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel

from wattprint.service import metrics
from wattprint.service.errors import ApiError, Problems, check_query
from wattprint.service.estimator import Estimator
from wattprint.service.monitor import Monitor
from wattprint.service.request_schema import checked_job
from wattprint_carbon.intensity.annual import newest_intensity
from wattprint_carbon.places.lookup import every_place
from wattprint_core.estimate import Intensity
from wattprint_core.notice import warning_fields
from wattprint_models.profiles.summary import summary

_BAD_INPUT = {"model": Problems, "description": "Bad input; `loc` names the parameter"}
_UNKNOWN = {"model": Problems, "description": "Nothing has this name"}


@dataclass(frozen=True, kw_only=True)
class GridFigure(Intensity):
    """An intensity as `estimate grid --json` prints it, with its warnings."""

    warnings: tuple[str, ...]
    warning_codes: tuple[str, ...]


class Health(BaseModel):
    """The state of the service."""

    status: Literal["ok", "degraded"]


def lookups_router(estimator: Estimator, monitor: Monitor) -> APIRouter:
    router, registry = APIRouter(), estimator.profiles

    @router.get("/v1/profiles", summary="The profiles, with their held-out errors")
    async def profiles() -> list[dict[str, Any]]:
        return [summary(p) | {"default": p is registry.default} for p in registry.profiles]

    @router.get(
        "/v1/profiles/{name}", summary="One profile", responses={404: _UNKNOWN, 422: _BAD_INPUT}
    )
    async def profile(name: Annotated[str, Path(examples=["obelix96"])]) -> dict[str, Any]:
        try:
            found = registry.find(name)
        except ApiError as refusal:
            raise ApiError(str(refusal), ("path", "name"), status=404) from None
        return summary(found) | {"default": found is registry.default}

    @router.get(
        "/v1/grid", summary="Every region's newest published intensity", responses={422: _BAD_INPUT}
    )
    def regions(request: Request) -> list[Intensity]:
        check_query(request, "Ask for one region, like /v1/grid/DE?year=2023.")
        return list(map(newest_intensity, every_place()))

    @router.get(
        "/v1/grid/{region}",
        summary="A region's carbon intensity",
        responses={404: _UNKNOWN, 422: _BAD_INPUT},
    )
    async def grid(
        request: Request,
        region: Annotated[str, Path(examples=["DE"], description="DE, US-CA, aws:eu-west-1")],
        year: Annotated[str | None, Query(description="Default: the newest")] = None,
        mix: Annotated[str | None, Query(description="`region`, or coal=30,wind=70")] = None,
    ) -> GridFigure:
        check_query(request, "It takes year and mix.", "year", "mix")
        try:
            figure = estimator.figure(checked_job({"region": region, "year": year, "mix": mix}))
        except ApiError as refusal:
            if queries := [("query", *loc) for loc in refusal.locations if loc != ("region",)]:
                raise ApiError(str(refusal), *queries) from None
            raise ApiError(str(refusal), ("path", "region"), status=404) from None
        return GridFigure(**vars(figure.intensity), **warning_fields(figure.notices))

    @router.get("/health", summary="Whether the service works")
    async def health() -> Health:
        """Give `degraded` while estimates work but this machine cannot be sampled, or else `ok`."""
        return Health(status="degraded" if monitor.totals.failing else "ok")

    @router.get(
        "/metrics",
        summary="This machine's joules and CO2e, for Prometheus",
        response_class=PlainTextResponse,
    )
    def machine_metrics() -> Response:
        return Response(metrics.exposition(monitor), media_type=metrics.MEDIA_TYPE)

    return router
