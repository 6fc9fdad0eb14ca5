"""The profiles that a request may name. A name is a key in memory, and never meets the disk."""

import difflib

from wattprint.service.errors import ApiError
from wattprint_core.errors import InputError
from wattprint_core.notice import Notice
from wattprint_models.profiles import registry
from wattprint_models.profiles.profile import Profile, read_profile


class Shelf:
    def __init__(self, default: Profile | None) -> None:
        self.default, self.notices = default, list[Notice]()
        self._by_key: dict[str, Profile] = {}
        for key, path in registry.profile_paths().items():
            try:
                self._by_key[key] = read_profile(path)
            except InputError as error:
                self.notices.append(Notice("profile_unreadable", str(error)))
        if default:
            self._by_key[registry.lookup_key(default.name)] = default
        found = (*self._by_key.values(), *filter(None, [default]))
        self._by_name = {profile.name: profile for profile in found}

    @property
    def profiles(self) -> list[Profile]:
        return sorted(self._by_name.values(), key=lambda profile: profile.name.casefold())

    def find(self, name: str | None) -> Profile:
        if profile := self._by_name.get(name) if name else self.default:
            return profile
        if not name:
            problem = "Counts need a profile of the machine that they come from."
        elif "/" in name or "\\" in name or name.lower().endswith(".toml"):
            problem = "A request can name a profile, but not a path or a URL."
        elif profile := self._by_key.get(registry.lookup_key(name)):
            return profile
        else:
            nearest = difflib.get_close_matches(name[:100], self._by_name, cutoff=0)
            problem = f"No profile is named {name!r:.100}. Nearest: {', '.join(nearest)}."
        raise ApiError(f"{problem} /v1/profiles lists the names.", ("profile",))
