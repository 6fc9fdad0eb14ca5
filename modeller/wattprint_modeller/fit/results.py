"""Former home of three names, which `methods/` still imports from here."""

from wattprint_modeller.arrays import Floats as Floats
from wattprint_modeller.arrays import Integers as Integers
from wattprint_modeller.prepare.implausible_runs import Exclusion as Exclusion
