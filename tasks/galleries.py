"""Galleries: how many identities each one enrols, and how many images of each."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from .errors import InputError
from .settings import Count, Distinct, OneOrMore, Settings, function_named

POLICIES = "matesweep.tasks.policies"
MAX_DEPTH = 65535

Depth = Annotated[Count, Field(le=MAX_DEPTH)]


def _policy(name: str) -> str:
    function_named(POLICIES, name)
    return name


class Gallery(Settings):
    """The images with `slot <= depth` of the identities with `position <= identities`."""

    policy: str
    name: str
    depth: int
    identities: int
    probe_identities: int
    """Probes are searched if their identity's position is at most this, the same for a whole family."""
    uneven: bool = False
    """Each identity enrols a seeded number of images, from 1 to `depth`."""

    @property
    def family(self) -> str:
        """`E`, `U` or `I`."""
        return "E" if self.name == "all" else self.name[0]


class GallerySettings(Settings):
    policy: Annotated[
        tuple[Annotated[str, AfterValidator(_policy)], ...], OneOrMore, Distinct, Field(min_length=1)
    ] = ("uniform",)
    depths: Literal["all"] | Annotated[tuple[Depth, ...], OneOrMore] = (1, 2, 3, 4)
    identities: Literal["auto", "log"] | Annotated[tuple[Annotated[Count, Field(ge=2)], ...], OneOrMore] = (
        "auto"
    )
    identity_depth: Depth = 2
    uneven: Annotated[tuple[Depth, ...], OneOrMore] = ()
    attribute: str = "pose"
    """What `balanced` covers."""
    matcher: str | None = None
    """Whose embeddings `farthest` spreads; by default the first of the pool."""

    @property
    def deepest(self) -> int:
        """The largest depth that is asked for by number."""
        depths = () if self.depths == "all" else self.depths
        return max((*depths, *self.uneven, self.identity_depth if self.identities else 0))

    def expand(self, enrolled: int, most_images: int) -> list[Gallery]:
        """Every gallery of every policy, for `enrolled` identities of up to `most_images` candidates."""
        sizes = self._sizes(enrolled)
        depths = (
            {"all": min(most_images, MAX_DEPTH)}
            if self.depths == "all"
            else {f"E{depth}": depth for depth in sorted(self.depths)}
        )
        shapes = [(name, depth, enrolled, enrolled, False) for name, depth in depths.items()]
        shapes += [(f"U{depth}", depth, enrolled, enrolled, True) for depth in sorted(set(self.uneven))]
        shapes += [(f"I{size}", self.identity_depth, size, sizes[0], False) for size in sizes]
        if not shapes:
            raise InputError("galleries.depths and galleries.identities give no gallery")
        return [
            Gallery(policy=policy, name=name, depth=depth, identities=size, probe_identities=few, uneven=odd)
            for policy in self.policy
            for name, depth, size, few, odd in shapes
        ]

    def _sizes(self, enrolled: int) -> list[int]:
        if self.identities == "auto":
            unit = 10 ** max(len(str(enrolled // 5)) - 2, 0)
            step = enrolled // 5 // unit * unit
            return [step * multiple for multiple in range(1, 6) if step * multiple >= 2]
        if self.identities == "log":
            ladder = [digit * 10**power for power in range(1, 9) for digit in (1, 2, 5)]
            # The smallest gallery limits the probes of them all.
            below = [size for size in ladder if min(enrolled // 10, 1000) <= size < enrolled]
            return [*below[-9:], enrolled]
        if max(self.identities, default=0) > enrolled:
            raise InputError(f"galleries.identities: only {enrolled:,} identities can be enrolled")
        return sorted(set(self.identities))
