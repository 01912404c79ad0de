"""`dataset=simulated`: numbered identities with no pictures, for the simulated matchers."""

from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from ..settings import Count
from . import Dataset


class Simulated(Dataset):
    identities: Annotated[Count, Field(ge=2, le=30_000_000)] = 12926
    probes: Count | None = 2123

    def manifest(self) -> pa.Table:
        people = np.arange(self.identities)
        counts = self.min_images + (people < (self.probes or self.identities))
        person = np.repeat(people, counts)
        captured = np.arange(len(person)) - (np.cumsum(counts) - counts)[person] + 1
        names = pc.utf8_lpad(pa.array(people).cast(pa.string()), len(str(self.identities)), "0")
        identity = names.take(person)
        image = pc.binary_join_element_wise(identity, pa.array(captured).cast(pa.string()), "/")
        return pa.table({"image": image, "identity": identity, "captured": captured.astype(np.float64)})
