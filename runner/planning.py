"""Planning: from a config to every task and the name of every shard. It reads the inputs, and no output."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..tasks import consensus, enrolment, shards, storage, usercode
from ..tasks.cohort import Cohort
from ..tasks.errors import InputError, listing
from ..tasks.experiment import Experiment, Scenario, listed
from ..tasks.galleries import POLICIES, Gallery
from ..tasks.matchers import Matcher, VectorMatcher, Workload, limit_pool
from ..tasks.protocol import choose_cohort
from ..tasks.qualities import ORIGINAL, Quality
from ..tasks.search import task as search
from ..tasks.settings import function_named, source_of
from ..tasks.task import Task
from .config import Config

PAPER_QUALITIES = (ORIGINAL, "MS-B", "MS-R", "HS-R")
_ENROLMENT_ROWS = 2**22
"""The most rows in one enrolment shard, unless one trial has more."""
_BASE_MEMORY = 2**29


@dataclass(frozen=True)
class Plan:
    config: Config
    cohort: Cohort
    experiment: Experiment
    tasks: tuple[Task, ...]
    """Stage after stage."""
    notes: tuple[str, ...]


def make_plan(config: Config) -> Plan:
    distractors = config.matchers.distractors()
    cohort, notes = choose_cohort(config.dataset, config.seed, distractors, config.galleries.deepest)
    galleries = config.galleries.expand(int(cohort.is_enrolled.sum()), int(cohort.capture.max()) + 1)
    qualities = _qualities(config)
    searched = {name: config.quality.get(name) for sources in qualities.values() for name in sources}
    stages = _Stages(config, cohort, shards.name("cohort", cohort.key), tuple(galleries))
    matchers, embedding = config.matchers.prepare(
        Workload(
            config.dataset,
            cohort,
            stages.locate(stages.cohort_shard),
            searched,
            config.canvas,
            config.seed,
            config.cache,
        )
    )
    limit_pool("the pool", len(matchers))
    enrolling = {policy: stages.enrol(policy, matchers) for policy in config.galleries.policy}
    searching = {matcher.name: stages.search(matcher, tuple(searched), enrolling) for matcher in matchers}
    experiment = Experiment(
        root=config.out,
        simulated=config.matchers.simulated,
        seed=config.seed,
        trials=config.trials,
        subsets=config.subsets,
        ranks=config.ranks,
        mate_absent=config.dataset.mate_absent,
        matchers=tuple(searching),
        galleries=tuple(galleries),
        qualities=qualities,
        cohort_shard=stages.cohort_shard,
        enrolment_shards={policy: stages.names(tasks) for policy, tasks in enrolling.items()},
        match_shards={
            quality: {name: stages.names(tasks, place) for name, tasks in searching.items()}
            for place, quality in enumerate(searched)
        },
        vote_shards={},
    )
    voting = {str(each): stages.vote(experiment, each) for each in experiment.scenarios if len(matchers) > 1}
    votes = dict(zip(voting, stages.names(list(voting.values())), strict=True))
    tasks = (
        *embedding,
        *(task for group in (*enrolling.values(), *searching.values()) for task in group),
        *sorted(voting.values(), key=lambda task: task.scenario.quality),
    )
    return Plan(config, cohort, experiment.model_copy(update={"vote_shards": votes}), tasks, tuple(notes))


def _qualities(config: Config) -> dict[str, tuple[str, ...]]:
    """For each quality of the run, the qualities that must be searched for it."""
    available = config.matchers.qualities()
    names: Sequence[str] = config.qualities
    if config.qualities == "auto":
        ladder = [*config.quality, *(available or [])]
        names = PAPER_QUALITIES if available is None else sorted(available, key=ladder.index)
    held = available or []
    qualities = {
        name: (name,) if name in held else config.quality.get(name, Quality()).mix or (name,)
        for name in names
    }
    wanted = {source for sources in qualities.values() for source in sources}
    if available is None and (unknown := sorted(wanted - set(config.quality))):
        raise InputError(f"qualities: {listing(unknown)} is not one of {', '.join(config.quality)}")
    return qualities


@dataclass(frozen=True)
class _Stages:
    """Makes each stage's tasks. A shard's name hashes its settings and the names of what it reads."""

    config: Config
    cohort: Cohort
    cohort_shard: str
    galleries: tuple[Gallery, ...]

    def locate(self, name: str) -> str:
        return storage.join(self.config.out, name)

    def names(self, tasks: Sequence[Task], place: int = 0) -> tuple[str, ...]:
        """One shard of each task, relative to OUT."""
        return tuple(task.writes[place].removeprefix(self.locate("")) for task in tasks)

    @property
    def memory(self) -> int:
        """What any task needs for the cohort and its enrolment."""
        draws = self.config.trials * len(self.config.galleries.policy) * len(self.cohort.candidates)
        return int(_BASE_MEMORY + 3 * self.cohort.table.nbytes + 24 * draws)

    def enrol(self, policy: str, matchers: Sequence[Matcher]) -> list[Task]:
        config = self.config
        needs_vectors = "matcher" in usercode.parameters(function_named(POLICIES, policy))
        matcher = _guide(policy, matchers, config.galleries.matcher) if needs_vectors else None
        if not needs_vectors:
            # One draw now, so that a policy refuses the data before any image is embedded.
            candidates = enrolment.Candidates(self.cohort, config.galleries.attribute)
            next(enrolment.priorities_of(candidates, policy, config.seed, range(1)))
        key = enrolment.VERSION, self.cohort_shard, source_of(POLICIES, policy), config.galleries.attribute
        guide = matcher and matcher.key(ORIGINAL)
        return [
            enrolment.EnrolTask(
                label=f"policy {policy}, trials {trials[0]}-{trials[-1]}",
                writes=(self.locate(shards.name("enrol", key, guide, config.seed, trials)),),
                reads=matcher.reads(ORIGINAL) if matcher else (),
                memory=self.memory,
                cohort=self.locate(self.cohort_shard),
                policy=policy,
                attribute=config.galleries.attribute,
                matcher=matcher,
                seed=config.seed,
                trials=trials,
            )
            for trials in _split(config.trials, max(_ENROLMENT_ROWS // len(self.cohort.candidates), 1))
        ]

    def search(
        self, matcher: Matcher, qualities: tuple[str, ...], enrolling: dict[str, list[Task]]
    ) -> list[Task]:
        ranks = listed(self.config.ranks)
        enrolled = {policy: self.names(tasks) for policy, tasks in enrolling.items()}
        key = search.VERSION, enrolled, [dict(each) for each in self.galleries], ranks, matcher.key(ORIGINAL)
        blocks = _split(len(self.cohort.candidates), self.config.search.block)
        stamps = {file: storage.stamp(file) for file in matcher.files()}
        return [
            search.SearchTask(
                label=f"matcher {matcher.name} at {'+'.join(qualities)}, block {number} of {len(blocks)}",
                writes=tuple(
                    self.locate(shards.name("matches", key, matcher.name, each, matcher.key(each), block))
                    for each in qualities
                ),
                reads=tuple({shard: 0 for each in (ORIGINAL, *qualities) for shard in matcher.reads(each)}),
                memory=self.memory + 2**13 * len(self.cohort.probes) * len(qualities),
                cohort=self.locate(self.cohort_shard),
                enrolment={policy: tuple(map(self.locate, names)) for policy, names in enrolled.items()},
                galleries=self.galleries,
                matcher=matcher,
                qualities=qualities,
                block=block,
                ranks=ranks,
                stamps=stamps,
            )
            for number, block in enumerate(blocks, start=1)
        ]

    def vote(self, experiment: Experiment, scenario: Scenario) -> consensus.ConsensusTask:
        gallery, quality = scenario
        matches = [list(experiment.match_shards[each].values()) for each in experiment.qualities[quality]]
        settings = experiment.seed, experiment.subsets, experiment.mate_absent
        searches = experiment.trials * len(experiment.matchers) * len(self.cohort.probes)
        name = shards.name("votes", consensus.VERSION, matches, dict(gallery), quality, settings)
        return consensus.ConsensusTask(
            label=f"scenario {scenario}",
            writes=(self.locate(name),),
            memory=self.memory + 100 * searches,
            experiment=experiment,
            scenario=scenario,
        )


def _guide(policy: str, matchers: Sequence[Matcher], name: str | None) -> VectorMatcher:
    """The matcher whose embeddings a policy follows."""
    known = {matcher.name: matcher for matcher in matchers}
    matcher = matchers[0] if name is None else known.get(name)
    if matcher is None:
        raise InputError(f"galleries.matcher={name} is not one of {', '.join(known)}")
    if not isinstance(matcher, VectorMatcher):
        raise InputError(f"the {policy} policy needs embeddings, and {matcher.name} has only scores")
    return matcher


def _split(count: int, most: int) -> list[range]:
    """The fewest even ranges of at most `most` that cover `count` items."""
    parts = -(-count // most)
    return [range(count * part // parts, count * (part + 1) // parts) for part in range(parts)]
