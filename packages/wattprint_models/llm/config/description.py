"""What is known about a language model before it runs."""

from dataclasses import dataclass

from wattprint_models.llm.architecture import Architecture


@dataclass(frozen=True)
class ModelDescription:
    """A model's name, its sizes and the format of its weights."""

    name: str
    architecture: Architecture
    precision: str
    """The format that a server holds the weights in, which is a key of `BYTES_PER_WEIGHT`."""
    max_tokens: int | None
    """The context length, if the model states one."""
    left_out: tuple[str, ...] = ()
    """The parts that `architecture` does not count, such as "vision encoder"."""
    guessed: bool = False
    """Whether the sizes are those of a typical model, as only the parameters were given."""
