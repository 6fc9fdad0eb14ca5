"""The command-line runner that the three programs share, with its errors and common flags."""

import importlib
import io
import sys
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from wattprint_core.errors import InputError, WattprintError
from wattprint_core.option_names import spelled_as_flags
from wattprint_core.parsing.numbers import DecimalMark
from wattprint_report.terminal import note, stop_for
from wattprint_report.usage import Command, Program

JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]

# What each extra brings. A library that two bring is credited to the command's own, or the first.
_SIGNING = ("cryptography", "filelock", "securesystemslib")
_LEARNING = ("numpy", "scipy", "sklearn", "threadpoolctl")
_PAGES = ("jinja2", "markupsafe", "matplotlib")
_SERVER = ("fastapi", "pydantic", "starlette", "uvicorn")
_EXTRAS = {
    "report": (*_PAGES, "numpy"),
    "collector": (*_SIGNING, *_LEARNING),
    "modeller": (*_SIGNING, *_LEARNING, *_PAGES, "pandas", "statsmodels", "tomli_w"),
    "graphs": ("google", "onnx", "onnxruntime", "numpy"),
    "llm": ("peft", "torch", "transformers"),
    "sweep": ("filelock", "optuna", *_PAGES, "numpy"),
    "serve": (*_SERVER, "fastapi_offline", "orjson", "prometheus_client"),
    "parquet": ("pyarrow",),
    "gpu": ("pynvml",),
    "papi": ("pypapi",),
    "pyrapl": ("pyRAPL",),
    "ray": ("ray",),
}
_COMMAND_EXTRAS = {"graph": "graphs"}
_HELP = ["-h", "--help"]


def takes(metavar: str, text: str, *names: str, panel: str | None = None, **limits: Any) -> Any:
    """Return an option that takes a value, with its line of help and the section that it is in."""
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, **limits)


def output_option(metavar: str, text: str, panel: str | None = None) -> Any:
    """Return the option for where to write, which every command takes in three spellings."""
    return takes(metavar, text, "--out", "--output", "-o", panel=panel)


def run_program(name: str, commands: Mapping[str, str], default: str, epilog: str = "") -> None:
    """Run a command line.

    `default` and each value of `commands` name a module with a typer function `command`, and
    optionally `SETTINGS`, its context settings, and `FLAGS`, the flags that differ from their
    keywords. Only the modules that the line needs are loaded.
    """
    arguments = sys.argv[1:] or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # an ASCII terminal has no µ
    if arguments[0] in commands:
        needed = [arguments[0]]
    else:
        listed = not arguments[0].startswith("-") or not set(_HELP).isdisjoint(arguments)
        needed = [command for command in commands if listed or command in arguments]
    try:
        app = typer.Typer(
            cls=Program,
            add_completion=False,
            pretty_exceptions_enable=False,
            rich_markup_mode=None,
            epilog=epilog,
            context_settings={"help_option_names": _HELP, "max_content_width": 100},
        )
        if arguments[0] in commands:
            app.callback()(lambda: None)
        else:
            app.callback(invoke_without_command=True)(importlib.import_module(default).command)
        for command in needed:
            module = importlib.import_module(commands[command])
            settings = getattr(module, "SETTINGS", None)
            app.command(command, cls=Command, context_settings=settings)(module.command)
        running = importlib.import_module(commands.get(arguments[0], default))
        with spelled_as_flags(getattr(running, "FLAGS", {})):
            app(arguments, prog_name=name)
    except WattprintError as error:
        note(str(error), style="red")
        sys.exit(2)
    except OSError as error:
        stop_for(error)
    except ModuleNotFoundError as error:
        library = (error.name or "").partition(".")[0]
        candidates = (name, _COMMAND_EXTRAS.get(arguments[0], arguments[0]), *_EXTRAS)
        extra = next((key for key in candidates if library in _EXTRAS.get(key, ())), None)
        if extra is None:
            raise
        note(_install_advice(library, extra), style="red")
        sys.exit(2)
    except SystemExit as stop:
        # A reader that has had enough, as `head` does, is no failed gate.
        if not isinstance(stop.__context__, BrokenPipeError):
            raise
    finally:
        _flush_results()


def _flush_results() -> None:
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError as error:
        stop_for(error)


def _install_advice(library: str, extra: str) -> str:
    import json
    from importlib.metadata import distribution

    origin = json.loads(distribution("wattprint").read_text("direct_url.json") or "{}")
    advice = f"This needs {library}, which comes with wattprint's {extra!r} extra."
    if "url" not in origin:
        return f'{advice} In a clone of wattprint, run:\npip install ".[{extra}]"'
    url = f"git+{origin['url']}" if "vcs_info" in origin else origin["url"]
    url = url.replace("git+file:///", "git+file://localhost/")  # older pips demand a host
    editable = "-e " if origin.get("dir_info", {}).get("editable") else ""
    return f'{advice} Run:\npip install {editable}"wattprint[{extra}] @ {url}"'


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"wattprint {version('wattprint')}")
        raise typer.Exit


VersionFlag = Annotated[
    bool,
    typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version."),
]


def pairs(option: str, values: list[str] | None, form: str) -> dict[str, str]:
    """Parse the values of a repeated NAME=VALUE option."""
    parsed: dict[str, str] = {}
    for text in values or ():
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise InputError(f"{option} takes {form}, not {text!r}.")
        if name in parsed:
            raise InputError(f"{option} gives {name} twice. Give it once.")
        parsed[name] = value
    return parsed


DecimalOption = Annotated[
    str | None, takes("point|comma", "The CSV's decimal mark, where its cells leave doubt.")
]


def decimal_mark(option: str | None) -> DecimalMark | None:
    if option is None:
        return None
    if option not in ("point", ".", "comma", ","):
        raise InputError(f"--decimal takes point or comma, not {option!r}.")
    return "." if option in ("point", ".") else ","
