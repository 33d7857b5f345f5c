from .decontaminate import Decontaminate as Decontaminate
from .deduplicate import Deduplicate as Deduplicate
from .needles import InjectNeedles as InjectNeedles
