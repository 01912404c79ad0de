"""The search against the bare float32 product and a FAISS loop, in one run at equal thread counts.

Our time counts everything from raw vectors to matches. The baselines get their vectors ready normalised.
Set MATESWEEP_TEST_DATA to add the real LFW embeddings.
"""

import argparse
import os
from functools import partial

from baselines import VNNI, bare_product, faiss_loop, seconds, unit

# isort: split
import numpy as np
from commands import WARM_UP, fresh_run

from matesweep.runner import api
from matesweep.tasks.enrolment import Candidates, Enrolment, draws_of
from matesweep.tasks.matches import Rosters
from matesweep.tasks.search.engine import search
from matesweep.tasks.search.task import SearchTask
from matesweep.tasks.threads import cores


def gaussian(draw, shape):
    return draw.standard_normal(shape, np.float32)


def faces(draw, person, dimensions, noise=0.8):
    """An isotropic identity plus isotropic noise."""
    identity = gaussian(draw, (person.max() + 1, dimensions))
    return identity[person] + noise * gaussian(draw, (len(person), dimensions))


FAMILIES = {
    "isotropic": lambda draw, person: faces(draw, person, 512),
    "narrow cone": lambda draw, person: faces(draw, person, 512) + 30 * gaussian(draw, 512),
    "non-negative": lambda draw, person: np.maximum(faces(draw, person, 512) - 0.5, 0),
    "heavy tails": lambda draw, person: faces(draw, person, 512) ** 3,
    "rank 32": lambda draw, person: faces(draw, person, 32, 0.4) @ gaussian(draw, (32, 512)),
    "uneven axes": lambda draw, person: faces(draw, person, 512) * np.exp(gaussian(draw, 512)),
    "two clusters": lambda draw, person: faces(draw, person, 512) + 2 * gaussian(draw, (2, 512))[person % 2],
    "128 dimensions": lambda draw, person: faces(draw, person, 128),
    "2,048 dimensions": lambda draw, person: faces(draw, person, 2048),
}


def measure(label, overrides, threads, repeats, family=None, quality="MS-R", with_faiss=True):
    plan = api.plan("trials=1", *overrides)
    cohort, experiment = plan.cohort, plan.experiment
    rows, policy = cohort.candidates, experiment.galleries[0].policy
    drawn = Enrolment.of(draws_of(Candidates(cohort, ""), policy, 0, range(experiment.trials)), len(rows))
    galleries = sorted(experiment.galleries, key=lambda gallery: gallery.depth * gallery.identities)
    members = [(np.flatnonzero(held), each.depth) for each in galleries for held in drawn.holds(each)]
    tasks = [task for task in plan.tasks if isinstance(task, SearchTask) and task.block.start == 0]
    for matcher in [task.matcher for task in tasks][: 1 if experiment.simulated else None]:
        if family is None:
            probes, gallery = (
                matcher.matrix(cohort, quality, cohort.probes),
                matcher.matrix(cohort, "ORG", rows),
            )
        else:
            vectors = FAMILIES[family](np.random.default_rng(0), cohort.person)
            probes, gallery = vectors[cohort.probes], vectors[rows]

        def ours(probes=probes, gallery=gallery):
            rosters = Rosters.of(map(drawn.holds, galleries), rows, cohort.person, 2)
            search([(cohort.probes, probes)], [(rows, gallery)], rosters, True, threads)

        ready = unit(probes), unit(gallery)
        contenders = {"ours": ours, "product": partial(bare_product, *ready, threads)}
        if with_faiss:
            contenders["FAISS"] = partial(faiss_loop, *ready, members, threads)
        taken = seconds(contenders, repeats)
        name = label if experiment.simulated else f"{label} {matcher.name}, {gallery.shape[1]} dimensions"
        cells = [f"{taken[each]:.3f} s, {taken[each] / taken['ours']:.1f}x" for each in list(taken)[1:]]
        print(f"| {name} | {threads} | {taken['ours']:.3f} s | {' | '.join(cells)} |", flush=True)
    return taken


def whole_runs():
    """The command, on every core. A baseline is timed for one matcher and quality, and multiplied."""
    fresh_run(*WARM_UP)
    loop = measure("simulated, 12,926 identities, 5 trials", ["trials=5"], cores(), 2)["FAISS"]
    wall = min(fresh_run()[0] for _ in range(3))
    print(f"\nThe default run: {wall:.1f} s. Its FAISS loops: {40 * loop:.0f} s.\n")
    large = "dataset.identities=129260"
    product = measure("simulated, 129,260 identities", [large], cores(), 2, with_faiss=False)["product"]
    one, four = fresh_run(large, "qualities=ORG")[0], fresh_run(large)[0]
    print(f"\nORG alone: {one:.1f} s. Three more: {four - one:.1f} s. Their products: {30 * product:.1f} s.")


def main():
    parts = "paper", "large", "families", "trials", "lfw", "runs"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    print(
        f"VNNI: {VNNI}\n\n| data | threads | matesweep | bare product | FAISS loop |\n|---|---|---|---|---|"
    )
    data = os.environ.get("MATESWEEP_TEST_DATA")
    for threads in arguments.threads:
        run = partial(measure, threads=threads, repeats=arguments.repeats)
        if "paper" in arguments.parts:
            run("simulated, 12,926 identities", [])
        if "large" in arguments.parts:
            run("simulated, 129,260 identities", ["dataset.identities=129260"], with_faiss=False)
        if "trials" in arguments.parts:
            run("simulated, 12,926 identities, 20 trials", ["trials=20"], with_faiss=False)
        for family in FAMILIES if "families" in arguments.parts else ():
            run(f"simulated, {family}", [], family=family, with_faiss=False)
        if "lfw" in arguments.parts and data:
            inputs = f"dataset.path={data}/lfw/manifest.csv", f"matchers.path={data}/lfw/embeddings"
            run("LFW", ["dataset=manifest", "matchers=embeddings", *inputs], quality="ORG")
    if "runs" in arguments.parts:
        whole_runs()


if __name__ == "__main__":
    main()
