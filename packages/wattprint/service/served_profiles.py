"""The profiles that a request may name, read at start-up so that no name ever meets the disk."""

from wattprint.service.errors import ApiError
from wattprint_models.profiles import registry
from wattprint_models.profiles.profile import Profile


class ServedProfiles:
    """The registry's profiles as they were when the service started, and its default one."""

    def __init__(self, default: Profile | None) -> None:
        found, self.notices = registry.read_profiles(registry.profile_paths().values())
        self.default = default
        self._by_key = {
            registry.lookup_key(path.stem): profile
            for path, profile in found.items()
            if not profile.is_for_kernels
        }
        if default:
            self._by_key[registry.lookup_key(default.name)] = default
        self._by_name = {p.name: p for p in (*self._by_key.values(), default) if p}
        self.profiles = sorted(self._by_name.values(), key=lambda profile: profile.name.casefold())

    def find(self, name: str | None) -> Profile:
        """Return the profile of this name, or the default if the request names none."""
        if profile := self._by_name.get(name) if name else self.default:
            return profile
        if not name:
            problem = "Counts need a profile of the machine that they come from."
        elif "/" in name or "\\" in name or name.lower().endswith(".toml"):
            problem = "A request can name a profile, but not a path or a URL."
        elif profile := self._by_key.get(registry.lookup_key(name)):
            return profile
        else:
            nearest = ", ".join(registry.nearest_names(name, self._by_name))
            problem = f"No profile is named {name!r:.100}. Nearest: {nearest}."
        raise ApiError(f"{problem} /v1/profiles lists the names.", ("profile",))
