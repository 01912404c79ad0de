"""A user's folder with a model of their own, which a test can watch, hold up or crash."""

from photos import write_people

_MODEL = """
import os, signal, socket, time
from pathlib import Path
import numpy as np

def load(checkpoint, device, threads, desk):
    desk, me, column = Path(desk), f"{socket.gethostname()} {os.getpid()}", int(Path(checkpoint).read_text())
    with open(desk / "loads", "a") as log:
        print(me, Path(checkpoint).stem, threads, file=log)

    def network(faces):
        while (desk / "hold").exists():
            (desk / f"held {me}").touch()
            time.sleep(0.05)
        if (desk / "crash").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        return faces[:, ::20, column].reshape(len(faces), -1) + 1.0

    return network
"""
_POLICY = """
def oldest(candidates, draws):
    return (candidates.cohort.capture[candidates.rows] for _ in draws)
"""


class Lab:
    """`shared` has what every node needs, and `home` what only the user's machine has."""

    def __init__(self, shared, home):
        self.shared, self.home, self.desk = shared, home, shared / "desk"
        write_people(shared / "faces", people=12, images=3)
        for folder in self.desk, shared / "models", home / "conf":
            folder.mkdir(parents=True)
        (shared / "models/a.pt").write_text("10")
        (shared / "models/b.pt").write_text("70")
        (home / "lab_model.py").write_text(_MODEL)
        (home / "lab_policy.py").write_text(_POLICY)
        (home / "tasks.py").write_text("raise SystemExit('this is the user\\'s own tasks.py')")
        (home / "conf/matesweep.yaml").write_text("trials: many")
        (home / ".env").write_text("PASSWORD=secret")

    def sweep(self, inputs=None):
        inputs = inputs or self.shared
        return (
            *("dataset=folder", f"dataset.path={inputs}/faces", "dataset.min_images=2"),
            *("matchers=python", f"matchers.path={inputs}/models/*.pt", "matchers.chunk=6"),
            f"matchers.factory={{_target_:lab_model.load,desk:'{self.desk}'}}",
            f"matchers.sources={self.home}/lab_model.py",
            *("galleries.depths=[1,2]", "galleries.identities=[]", "qualities=[ORG,HS-R]"),
            *("trials=2", "search.block=10", "report.figures=false"),
        )

    def loads(self):
        """The host, process, model and threads of each load since the last call."""
        lines = (self.desk / "loads").read_text().splitlines()
        (self.desk / "loads").unlink()
        return [tuple(line.split()) for line in lines]

    def held(self):
        """The host and process of each worker that `hold` has stopped."""
        return [tuple(file.name.split()[1:]) for file in self.desk.glob("held *")]

    def hold(self):
        (self.desk / "hold").touch()

    def release(self):
        for file in self.desk.glob("h[eo]ld*"):
            file.unlink(missing_ok=True)
